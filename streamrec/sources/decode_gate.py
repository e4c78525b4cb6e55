"""Suspends decoding while the scene is idle, and replays the buffered packets when it changes.

A suspended gate detects a change in three ways: a keyframe differs from the last output frame, a
packet is a size outlier, or a spot check finds motion. The last two are alarms, which may be false.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from streamrec.imaging.frame import Frame
from streamrec.sources.activity import SceneActivity
from streamrec.sources.decoder import Decoder
from streamrec.sources.packet_buffer import PacketBuffer
from streamrec.sources.packet_sizes import PacketSizeMonitor
from streamrec.sources.packets import EncodedPacket, KeyframeSchedule
from streamrec.sources.parameters import DEFAULT_GATE_PARAMETERS, DecodeGateParameters
from streamrec.sources.spot_check import SpotChecker


class GateState(Enum):
    DECODING = auto()
    """Each packet is decoded on arrival."""
    SUSPENDED = auto()
    """Packets are buffered. Only unchanged keyframes are output."""
    REPLAYING = auto()
    """The buffer is decoded, and output from the first frame that differs."""
    REPLAYING_ALARM = auto()
    """As REPLAYING, after an alarm."""
    VERIFYING_ALARM = auto()
    """As DECODING, but suspending again before any activity counts as a false alarm."""


class GateEvent(Enum):
    SCENE_ACTIVE = auto()
    """A packet arrives while the scene is not idle."""
    SUSPENSION_DENIED = auto()
    """A packet arrives while the scene is idle, but buffering it is unsafe."""
    SUSPENSION_ALLOWED = auto()
    """A packet arrives while the scene is idle, and may be buffered."""
    KEYFRAME_CHANGED = auto()
    ALARM_RAISED = auto()
    STREAM_ENDED = auto()
    REPLAY_FINISHED = auto()


TRANSITIONS: dict[GateState, dict[GateEvent, GateState]] = {
    GateState.DECODING: {
        GateEvent.SCENE_ACTIVE: GateState.DECODING,
        GateEvent.SUSPENSION_DENIED: GateState.DECODING,
        GateEvent.SUSPENSION_ALLOWED: GateState.SUSPENDED,
    },
    GateState.SUSPENDED: {
        GateEvent.SCENE_ACTIVE: GateState.REPLAYING,
        GateEvent.SUSPENSION_DENIED: GateState.REPLAYING,
        GateEvent.SUSPENSION_ALLOWED: GateState.SUSPENDED,
        GateEvent.KEYFRAME_CHANGED: GateState.REPLAYING,
        GateEvent.ALARM_RAISED: GateState.REPLAYING_ALARM,
        GateEvent.STREAM_ENDED: GateState.REPLAYING,
    },
    GateState.REPLAYING: {GateEvent.REPLAY_FINISHED: GateState.DECODING},
    GateState.REPLAYING_ALARM: {GateEvent.REPLAY_FINISHED: GateState.VERIFYING_ALARM},
    GateState.VERIFYING_ALARM: {
        GateEvent.SCENE_ACTIVE: GateState.DECODING,
        GateEvent.SUSPENSION_DENIED: GateState.VERIFYING_ALARM,
        GateEvent.SUSPENSION_ALLOWED: GateState.SUSPENDED,
    },
}


class DecodeGate:
    """Decides which packets of one stream are decoded, and when.

    Exhaust each returned iterator before the next call. Other threads may read `state`.
    """

    def __init__(
        self, decoder: Decoder, parameters: DecodeGateParameters = DEFAULT_GATE_PARAMETERS
    ) -> None:
        self.state = GateState.DECODING
        self._decoder = decoder
        self._parameters = parameters
        self._buffer = PacketBuffer(decoder, parameters)
        self._keyframes = KeyframeSchedule()
        self._size_monitor = PacketSizeMonitor(parameters)
        self._spot_checker = SpotChecker(decoder, self._buffer, self._keyframes, parameters)
        self._holdoff = _Holdoff(parameters)
        self._cooldown_end_time = -math.inf
        self._last_output_frame: Frame | None = None
        self._last_output_time = 0.0  # a copy, because consumers replace a frame's timestamp

    @property
    def is_suspended(self) -> bool:
        return self.state is GateState.SUSPENDED

    @property
    def is_replaying(self) -> bool:
        return self.state in (GateState.REPLAYING, GateState.REPLAYING_ALARM)

    def process_packet(self, packet: EncodedPacket, activity: SceneActivity) -> Iterator[Frame]:
        """Consume the next packet in decoding order, and yield the frames to process."""
        is_size_outlier = self._size_monitor.observe_packet(packet, activity.is_idle)
        if packet.is_keyframe:
            self._keyframes.record_keyframe(packet.stream_time)
        if not activity.is_idle:
            self._cooldown_end_time = packet.stream_time + self._parameters.cooldown_seconds
            yield from self._decode_packet(packet, GateEvent.SCENE_ACTIVE, activity)
        elif (reference := self._last_output_frame) and self._can_suspend(packet):
            yield from self._buffer_packet(packet, is_size_outlier, reference, activity)
        else:
            yield from self._decode_packet(packet, GateEvent.SUSPENSION_DENIED, activity)

    def finish_stream(self, activity: SceneActivity) -> Iterator[Frame]:
        """Yield the remaining frames, changed or not, so that the last one marks the end time."""
        if self.is_suspended:
            self._apply_event(GateEvent.STREAM_ENDED)
            yield from self._replay_buffer(activity, skip_unchanged_frames=False)
        yield from self._decoder.drain_frames()

    def _apply_event(self, event: GateEvent) -> None:
        previous_state, self.state = self.state, TRANSITIONS[self.state][event]
        if previous_state is GateState.VERIFYING_ALARM and self.is_suspended:
            self._spot_checker.record_false_alarm()

    def _can_suspend(self, packet: EncodedPacket) -> bool:
        now, keyframes = packet.stream_time, self._keyframes
        keyframe_interval = max(keyframes.interval_seconds, now - keyframes.last_time)
        # Frequent keyframes supply the frames that the cooldown requires.
        is_cooldown_covered = keyframe_interval <= self._parameters.cooldown_seconds
        return (
            now >= self._holdoff.end_time
            and (is_cooldown_covered or now >= self._cooldown_end_time)
            and keyframe_interval <= self._size_monitor.profile.max_keyframe_interval_seconds
            and self._buffer.can_append(packet)
            and not self._decoder.has_intra_refresh
        )

    def _decode_packet(
        self, packet: EncodedPacket, event: GateEvent, activity: SceneActivity
    ) -> Iterator[Frame]:
        self._apply_event(event)
        if self.is_replaying:
            yield from self._replay_buffer(activity)
        self._holdoff.record_decoding(packet.stream_time)
        self._spot_checker.restart_interval(packet.stream_time)
        yield from self._output_frames(self._buffer.append_and_decode(packet))

    def _buffer_packet(
        self,
        packet: EncodedPacket,
        is_size_outlier: bool,
        reference: Frame,
        activity: SceneActivity,
    ) -> Iterator[Frame]:
        self._apply_event(GateEvent.SUSPENSION_ALLOWED)
        self._buffer.append(packet)
        if packet.is_keyframe and self._is_keyframe_check_due(packet, activity):
            if frame := self._skip_to_keyframe_if_unchanged(self._buffer.last_index, activity):
                self._spot_checker.record_unchanged_keyframe()
                yield from self._output_frames([frame])
            else:
                self._apply_event(GateEvent.KEYFRAME_CHANGED)
        elif self._detect_alarm(is_size_outlier, reference, activity):
            self._apply_event(GateEvent.ALARM_RAISED)
        if self.is_replaying:
            self._holdoff.start(packet.stream_time)
            yield from self._replay_buffer(activity)

    def _is_keyframe_check_due(self, keyframe: EncodedPacket, activity: SceneActivity) -> bool:
        parameters = self._parameters
        interval = self._size_monitor.profile.min_keyframe_check_interval_seconds
        if activity.has_no_tracks and self._decoder.has_motion_vectors:
            # A spot check detects a walking person equally well, at a quarter of the cost.
            interval = parameters.empty_scene_keyframe_check_interval_seconds
        if self._last_output_time < self._cooldown_end_time:
            interval = min(interval, parameters.cooldown_keyframe_check_interval_seconds)
        return keyframe.stream_time - self._last_output_time >= interval

    def _detect_alarm(
        self, is_size_outlier: bool, reference: Frame, activity: SceneActivity
    ) -> bool:
        profile, checker = self._size_monitor.profile, self._spot_checker
        if not is_size_outlier:
            return profile.has_periodic_spot_checks and checker.check_if_due(reference, activity)
        return profile.is_size_outlier_conclusive or checker.check_last_packet(reference, activity)

    def _skip_to_keyframe_if_unchanged(self, index: int, activity: SceneActivity) -> Frame | None:
        """Return the keyframe at buffer `index` if it is unchanged, and discard older packets."""
        frame = self._buffer.decode_isolated(index)
        if frame is None or self._has_changed(frame, activity):
            return None
        self._spot_checker.restart_interval(self._buffer.packets[index].stream_time)
        self._buffer.skip_to_keyframe(index)
        return frame

    def _replay_buffer(
        self, activity: SceneActivity, *, skip_unchanged_frames: bool = True
    ) -> Iterator[Frame]:
        if (index := self._buffer.find_last_inner_keyframe()) is not None:
            self._skip_to_keyframe_if_unchanged(index, activity)
        frames = self._buffer.decode_pending()
        if skip_unchanged_frames:
            frames = itertools.dropwhile(
                lambda frame: not self._has_changed(frame, activity), frames
            )
        yield from self._output_frames(frames)
        self._apply_event(GateEvent.REPLAY_FINISHED)

    def _has_changed(self, frame: Frame, activity: SceneActivity) -> bool:
        reference = self._last_output_frame
        return (
            reference is None
            or reference.bounds != frame.bounds
            or activity.has_changed(reference, frame)
        )

    def _output_frames(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            self._last_output_frame = frame
            self._last_output_time = frame.timestamp.stream_time
            yield frame


class _Holdoff:
    """The period after a detected change during which decoding is not suspended again."""

    def __init__(self, parameters: DecodeGateParameters) -> None:
        self.end_time = -math.inf
        self._parameters = parameters
        self._duration_seconds = parameters.min_holdoff_seconds
        self._last_decoding_time = 0.0

    def record_decoding(self, stream_time: float) -> None:
        self._last_decoding_time = stream_time

    def start(self, stream_time: float) -> None:
        parameters = self._parameters
        if stream_time - self._last_decoding_time < parameters.min_suspension_seconds:
            self._duration_seconds = min(2 * self._duration_seconds, parameters.max_holdoff_seconds)
        else:
            self._duration_seconds = parameters.min_holdoff_seconds
        self.end_time = stream_time + self._duration_seconds
