"""Converts packet timestamps, which may be missing or discontinuous, into stream time."""

import math
from collections import deque

from streamrec.sources.parameters import DEFAULT_CAPTURE_PARAMETERS, CaptureParameters

MAX_REORDERED_FRAMES = 16
"""The H.264 and H.265 limit on frames that are decoded before a B-frame and shown after it."""
_SLOT_ROUNDING_TOLERANCE = 0.02  # in slots; containers round timestamps to milliseconds


class TimestampNormalizer:
    def __init__(
        self,
        frame_rate: float,
        origin_seconds: float | None = None,
        preserve_gaps: bool = False,
        parameters: CaptureParameters = DEFAULT_CAPTURE_PARAMETERS,
    ) -> None:
        """Stream time is 0 at the timestamp `origin_seconds`, or by default at the first packet."""
        self.latest_time = 0.0
        """The largest stream time so far."""
        self._frame_interval_seconds = 1 / frame_rate
        self._max_forward_seconds = (
            math.inf if preserve_gaps else parameters.max_forward_jump_seconds
        )
        self._max_backward_seconds = parameters.max_backward_jump_seconds
        self._offset_seconds = None if origin_seconds is None else -origin_seconds
        self._recent_times: deque[float] = deque(maxlen=MAX_REORDERED_FRAMES)
        self._previous_timestamp = math.nan

    def normalize_timestamp(self, timestamp: float | None) -> float:
        """Return the stream time of the next packet. Both values are in seconds.

        A missing, repeated or discontinuous `timestamp` advances the time by one frame interval.
        """
        stream_time = self.latest_time + self._frame_interval_seconds if self._recent_times else 0.0
        if timestamp is not None and timestamp != self._previous_timestamp:
            self._previous_timestamp = timestamp
            offset = self._offset_seconds
            if offset is None or self._is_discontinuous(timestamp + offset):
                offset = self._offset_seconds = stream_time - timestamp
            stream_time = timestamp + offset
        self._recent_times.append(stream_time)
        self.latest_time = max(self.latest_time, stream_time)
        return stream_time

    def _is_discontinuous(self, stream_time: float) -> bool:
        if stream_time >= self.latest_time:
            return stream_time > self.latest_time + self._max_forward_seconds
        earliest_time = min(self._recent_times, default=stream_time)
        return stream_time < earliest_time - self._max_backward_seconds


def compute_slot_index(stream_time: float, fps: float) -> int:
    """Stream time is divided into `fps` slots per second, and one frame per slot is output."""
    return math.floor(stream_time * fps + _SLOT_ROUNDING_TOLERANCE)
