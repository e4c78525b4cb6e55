"""The events, as typed values. docs/wire.md specifies them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

type Outcome = Literal["identified", "unknown", "unclear"]


@dataclass(frozen=True, kw_only=True)
class Event:
    """What every event has."""

    type: ClassVar[str]
    camera: str
    time: float
    """Unix seconds, by the clock of the machine that read the frame."""
    seq: int = 0
    """The place in the journal, from 1. It is 0 until the event is journalled."""


@dataclass(frozen=True, kw_only=True)
class TrackEvent(Event):
    """An event about one face, followed through the picture."""

    track: str
    box: tuple[int, int, int, int]
    """x, y, width and height, in pixels of the upright frame."""
    zone: str | None = None
    position: float | None = None
    """Seconds into the file, if the source is one."""


@dataclass(frozen=True, kw_only=True)
class TrackStarted(TrackEvent):
    """A face has been confirmed."""

    type: ClassVar[str] = "track_started"


@dataclass(frozen=True, kw_only=True)
class Identified(TrackEvent):
    """The face is that of an enrolled person."""

    type: ClassVar[str] = "identified"
    name: str
    person: int
    distance: float
    threshold: float
    samples: int


@dataclass(frozen=True, kw_only=True)
class Unknown(TrackEvent):
    """There are enough good samples, and nobody enrolled matches."""

    type: ClassVar[str] = "unknown"
    samples: int


@dataclass(frozen=True, kw_only=True)
class Retracted(TrackEvent):
    """The track's name no longer holds. `name` and `person` are absent for someone forgotten."""

    type: ClassVar[str] = "retracted"
    reason: str
    name: str | None = None
    person: int | None = None


@dataclass(frozen=True, kw_only=True)
class TrackEnded(TrackEvent):
    """The face is gone. `name` and `person` come with the outcome `identified`."""

    type: ClassVar[str] = "track_ended"
    outcome: Outcome
    name: str | None = None
    person: int | None = None


@dataclass(frozen=True, kw_only=True)
class Erased(TrackEvent):
    """Stands where an `identified` was, before that person was forgotten."""

    type: ClassVar[str] = "erased"


@dataclass(frozen=True, kw_only=True)
class CameraUp(Event):
    """Frames are arriving."""

    type: ClassVar[str] = "camera_up"


@dataclass(frozen=True, kw_only=True)
class CameraDown(Event):
    """Frames have stopped, or never came."""

    type: ClassVar[str] = "camera_down"
    reason: str


@dataclass(frozen=True, kw_only=True)
class Forgotten(Event):
    """A person has been erased. Receivers should erase what they hold about them."""

    type: ClassVar[str] = "forgotten"
    camera: str = ""
    person: int


@dataclass(frozen=True, kw_only=True)
class Heartbeat(Event):
    """The daemon is alive, and `seq` is its newest. Not journalled."""

    type: ClassVar[str] = "heartbeat"
    camera: str = ""
    journal: str
    """The journal's id. A `seq` means something only together with it."""
    origin: int
    """The newest `seq` when the journal took that id: 0, unless it was restored."""
    replay_port: int | None = None
    journal_damaged: bool | None = None
    """True while the journal's file is damaged, and else absent."""


@dataclass(frozen=True, kw_only=True)
class Expired(Event):
    """A Subscriber's own notice: the events from `first` to `seq` are no longer in the journal."""

    type: ClassVar[str] = "expired"
    camera: str = ""
    first: int
    damaged: bool | None = None
    """True if they were lost to damage in the journal's file, and did not expire by age."""

    def __str__(self) -> str:
        if self.damaged:
            return f"Events {self.first} to {self.seq} are lost, because the journal is damaged."
        return f"Events {self.first} to {self.seq} expired before they were read."


@dataclass(frozen=True, kw_only=True)
class Reset(Event):
    """A Subscriber's own notice: the journal was restored or replaced. It goes on after `seq`."""

    type: ClassVar[str] = "reset"
    camera: str = ""

    def __str__(self) -> str:
        return f"The journal was restored or replaced. Going on after event {self.seq}."


JOURNALLED_EVENT_CLASSES: tuple[type[Event], ...] = (
    TrackStarted,
    Identified,
    Unknown,
    Retracted,
    TrackEnded,
    Erased,
    CameraUp,
    CameraDown,
    Forgotten,
)
