"""Drops the last packets of each group of pictures (GOP), which no later frame references."""

from collections.abc import Callable, Iterable, Iterator

from streamrec.sources.packets import EncodedPacket, KeyframeSchedule
from streamrec.sources.parameters import DEFAULT_GATE_PARAMETERS, DecodeGateParameters


def drop_gop_tails(
    packets: Iterable[EncodedPacket],
    fps: float,
    can_drop: Callable[[], bool],
    parameters: DecodeGateParameters = DEFAULT_GATE_PARAMETERS,
) -> Iterator[EncodedPacket]:
    """Withhold the packets just before an expected keyframe, and release them if it is late."""
    tail: list[EncodedPacket] = []
    keyframes = KeyframeSchedule()
    for packet in packets:
        if packet.is_keyframe:
            keyframes.record_keyframe(packet.stream_time)
            tail.clear()
        remaining_intervals = (keyframes.expected_time - packet.stream_time) * fps
        if (
            keyframes.interval_seconds * fps >= parameters.min_gop_frame_intervals
            and 0 < remaining_intervals < parameters.gop_tail_frame_intervals
            and can_drop()
        ):
            tail.append(packet)
        else:
            yield from (*tail, packet)
            tail.clear()
    yield from tail
