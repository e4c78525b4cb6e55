"""The gallery's input and output types. They need no database, so workers can import them."""

from dataclasses import dataclass
from typing import Literal

from streamrec.api import Box, Matrix, Vector

type SetKind = Literal["photos", "video", "track"]


@dataclass(frozen=True)
class Person:
    id: int
    name: str
    set_count: int
    sample_count: int
    enrolment_time: float
    """Unix seconds."""

    def to_dict(self) -> dict[str, object]:
        """The keys are public: `--json` output and the console's API."""
        return {
            "id": self.id,
            "name": self.name,
            "sets": self.set_count,
            "samples": self.sample_count,
            "enrolled": self.enrolment_time,
        }


@dataclass(frozen=True, eq=False)
class Crop:
    """A stored face image, including its margin. `box` and `landmarks` are in its pixels."""

    jpeg: bytes
    box: Box
    landmarks: Matrix | None
    score: float
    detector_fingerprint: str
    """Identifies the detector that produced `box`, `landmarks` and `score`."""


@dataclass(frozen=True, eq=False)
class NewSample:
    crop: Crop
    vector: Vector
    source_digest: str
    """A hash of the photo or video, used to skip a file that is enrolled again."""


@dataclass(frozen=True)
class NewSet:
    """All photos of a person are stored in one set. Each video or track is a separate set."""

    kind: SetKind
    samples: tuple[NewSample, ...]


@dataclass(frozen=True)
class SampleEntry:
    id: int
    set_id: int
    kind: SetKind

    def to_dict(self) -> dict[str, object]:
        """The keys are public: the console's API."""
        return {"id": self.id, "set": self.set_id, "kind": self.kind}


@dataclass(frozen=True, eq=False)
class EnrolledSet:
    """The features of one set, without its images."""

    cache_key: str
    """Changes whenever `samples` does, so that only changed sets are fitted again."""
    person_id: int
    name: str
    samples: Matrix
    """Shape (sample count, feature dimension)."""


type GallerySnapshot = tuple[EnrolledSet, ...]
