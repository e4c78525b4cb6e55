"""Recent tracks for the console. They hold unenrolled people's faces, so they are never stored."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from streamrec.wire.events import Outcome

if TYPE_CHECKING:
    from streamrec.api import Face


@dataclass(frozen=True)
class FaceCrop:
    """A sample of a track. `box` and `landmarks` are in the pixel coordinates of `jpeg`."""

    jpeg: bytes
    box: tuple[float, float, float, float]
    landmarks: list[list[float]] | None
    score: float

    def decode_face(self) -> Face:
        # Imported on use: the supervisor and `streamrec status` must not load a decoder.
        import numpy as np

        from streamrec.api import Box, Face
        from streamrec.imaging.image_io import read_image

        landmarks = None if self.landmarks is None else np.array(self.landmarks)
        return Face(read_image(self.jpeg), Box(*self.box), landmarks, self.score)


@dataclass(frozen=True)
class NearestPerson:
    person_id: int
    name: str
    distance: float

    def to_dict(self) -> dict[str, object]:
        return {"person": self.person_id, "name": self.name, "distance": self.distance}


@dataclass(frozen=True)
class RecentTrack:
    track_id: str
    camera: str
    is_live: bool
    started_at: float
    last_seen_at: float
    """Both in Unix seconds."""
    zone: str | None
    outcome: Outcome
    name: str | None
    nearest_people: tuple[NearestPerson, ...]
    threshold: float | None
    samples: tuple[FaceCrop, ...]
    """In descending order of quality."""

    def to_dict(self) -> dict[str, object]:
        """The console's JSON object, without `samples`."""
        return {
            "track": self.track_id,
            "camera": self.camera,
            "live": self.is_live,
            "started": self.started_at,
            "last_seen": self.last_seen_at,
            "zone": self.zone,
            "outcome": self.outcome,
            "name": self.name,
            "nearest": [person.to_dict() for person in self.nearest_people],
            "threshold": self.threshold,
        }
