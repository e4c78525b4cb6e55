"""The public API for subscribers. Importing it loads neither NumPy nor OpenCV."""

from typing import TYPE_CHECKING, Any

from streamrec.errors import StreamrecError
from streamrec.wire.codec import to_map
from streamrec.wire.cursor import Cursor
from streamrec.wire.events import (
    CameraDown,
    CameraUp,
    Erased,
    Event,
    Expired,
    Forgotten,
    Heartbeat,
    Identified,
    Reset,
    Retracted,
    TrackEnded,
    TrackEvent,
    TrackStarted,
    Unknown,
)
from streamrec.wire.tracks import (
    TrackKey,
    TrackSummary,
    reduce_open_tracks,
    reduce_track,
    summarise_tracks,
)

if TYPE_CHECKING:
    from streamrec.wire.subscriber import AsyncSubscriber, Subscriber

__all__ = [
    "AsyncSubscriber",
    "CameraDown",
    "CameraUp",
    "Cursor",
    "Erased",
    "Event",
    "Expired",
    "Forgotten",
    "Heartbeat",
    "Identified",
    "Reset",
    "Retracted",
    "StreamrecError",
    "Subscriber",
    "TrackEnded",
    "TrackEvent",
    "TrackKey",
    "TrackStarted",
    "TrackSummary",
    "Unknown",
    "reduce_open_tracks",
    "reduce_track",
    "summarise_tracks",
    "to_map",
]


def __getattr__(name: str) -> Any:
    # Imported lazily, so that code that needs only the event classes does not load zmq.
    if name in ("AsyncSubscriber", "Subscriber"):
        from streamrec.wire import subscriber

        return getattr(subscriber, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
