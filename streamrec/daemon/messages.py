"""The messages between the supervisor and a worker. The first message is a PipelineSpec."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from streamrec.config import CameraSettings
    from streamrec.store.gallery_records import GallerySnapshot
    from streamrec.wire.events import Event


class Channel(Protocol):
    """A child process's end of the connection. One thread may receive while another sends."""

    def send(self, message: Any, /) -> None: ...

    def recv(self) -> Any:
        """Raises EOFError or OSError once the supervisor has exited."""


# To the worker


@dataclass(frozen=True)
class Assignment:
    """One run of a camera on a worker. After it ends, messages with its `id` are ignored."""

    id: int
    camera_name: str
    settings: CameraSettings


@dataclass(frozen=True)
class SetAssignments:
    """Run these cameras and no others."""

    assignments: tuple[Assignment, ...]
    track_retention_seconds: float
    """How long ended tracks are kept for the console."""


@dataclass(frozen=True)
class GalleryUpdate:
    """The first update holds the whole gallery. No camera starts before it."""

    added_sets: GallerySnapshot
    removed_keys: frozenset[str] = frozenset()
    """The `cache_key` of each removed set."""


@dataclass(frozen=True)
class PreviewRequest:
    camera: str
    width: int


@dataclass(frozen=True)
class TrackRequest:
    track_id: str


type RequestPayload = PreviewRequest | TrackRequest


@dataclass(frozen=True)
class Request:
    id: int
    payload: RequestPayload


@dataclass(frozen=True)
class Stop:
    """End the open tracks, and exit."""


# From the worker


@dataclass(frozen=True)
class EventBatch:
    assignment_id: int
    events: list[Event]


@dataclass(frozen=True)
class SourceEnded:
    """A file has ended or, if `error` is set, cannot be played."""

    assignment_id: int
    error: str | None


@dataclass(frozen=True)
class CameraHealth:
    frame_count: int = 0
    """Frames processed since the assignment began."""
    dropped_frame_count: int = 0
    fps: float = 0.0
    lag_seconds: float = 0.0
    """From a frame's arrival to its events."""
    is_overloaded: bool = False


@dataclass(frozen=True)
class WorkerHealth:
    """Sent every second by the thread that processes frames, so it proves progress."""

    cameras: dict[int, CameraHealth]
    """By assignment id."""
    load: float
    """The fraction of the time in which that thread was busy."""
    pid: int


@dataclass(frozen=True)
class TrainingStarted:
    """The worker is fitting the gallery, and may send no WorkerHealth for a long time."""


@dataclass(frozen=True)
class Response:
    request_id: int
    value: Any


@dataclass(frozen=True)
class Failure:
    """The last message of a child process that exits because of an error."""

    reason: str
