"""Encoded video packets, and the timing of their keyframes."""

from typing import NamedTuple

import av
from av.video.stream import VideoStream

type VideoPacket = av.Packet[VideoStream]


class EncodedPacket(NamedTuple):
    """One encoded frame. `stream_time` is its normalised presentation time in seconds."""

    av_packet: VideoPacket
    stream_time: float
    is_keyframe: bool
    size_bytes: int


class KeyframeSchedule:
    """Predicts the next keyframe from the interval between the last two."""

    def __init__(self) -> None:
        self.last_time = 0.0
        self.interval_seconds = 0.0

    @property
    def expected_time(self) -> float:
        return self.last_time + self.interval_seconds

    def record_keyframe(self, stream_time: float) -> None:
        self.interval_seconds = stream_time - self.last_time
        self.last_time = stream_time
