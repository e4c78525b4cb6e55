"""The interface of all frame sources."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from streamrec.errors import StreamrecError
from streamrec.sources.parameters import CaptureParameters

if TYPE_CHECKING:
    from streamrec.imaging.frame import Frame


class SourceError(StreamrecError):
    """A source cannot be opened or read. It contains no credentials and no chained exception."""


class Source(ABC):
    """An open stream or recording. One thread reads frames; any thread may read the attributes."""

    is_live = False
    duration_seconds: float | None = None
    """None for a live source, or a recording that declares no duration."""
    frame_rate: float
    """The source's native frames per second."""
    lag_seconds = 0.0
    """Stream time that has arrived but has not been read."""
    skipped_frame_count = 0
    """Frames that were discarded without decoding, to reduce the lag."""

    def __init__(self, parameters: CaptureParameters) -> None:
        self.last_progress_time = time.monotonic()
        """Monotonic time at which video last arrived, whether or not it was decoded."""
        self._parameters = parameters
        self._interrupt_event = threading.Event()
        self._playback_start_time: float | None = None

    @property
    def is_decoding_suspended(self) -> bool:
        return False

    @property
    def is_replaying(self) -> bool:
        """Whether the current frame comes from the decode gate's buffer."""
        return False

    @abstractmethod
    def read_frames(self) -> Iterator[Frame]:
        """Yield at most `fps` frames per second of video. A live source ends with SourceError."""

    @abstractmethod
    def close(self) -> None: ...

    def interrupt_reading(self) -> None:
        """Make `read_frames` return at its next packet or timeout. Thread-safe."""
        self._interrupt_event.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _pace_playback(self, stream_time: float) -> None:
        """Wait until `stream_time` is due in real time, and update `lag_seconds`."""
        if self._playback_start_time is None:
            self._playback_start_time = time.monotonic() - stream_time
        wait_seconds = self._playback_start_time + stream_time - time.monotonic()
        self.lag_seconds = max(0.0, -wait_seconds)
        max_pause_seconds = self._parameters.max_pause_seconds
        if wait_seconds > max_pause_seconds:
            self._playback_start_time -= wait_seconds - max_pause_seconds
            wait_seconds = max_pause_seconds
        if wait_seconds > 0:
            self._interrupt_event.wait(wait_seconds)
