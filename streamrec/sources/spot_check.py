"""Detects motion in a single packet, at the cost of decoding one frame.

Without its reference frames, a packet is decoded onto mid-grey, which leaves only its residual.
That is flat in a static scene. A moving person leaves an outline or, if the motion is smooth, a
connected region of blocks with motion vectors.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from streamrec.api import Image, Matrix
from streamrec.imaging.frame import Frame
from streamrec.imaging.geometry import Rect
from streamrec.sources.activity import SceneActivity
from streamrec.sources.decoder import Decoder
from streamrec.sources.packet_buffer import PacketBuffer
from streamrec.sources.packets import EncodedPacket, KeyframeSchedule
from streamrec.sources.parameters import DecodeGateParameters
from streamrec.sources.yuv_frame import YuvFrame

_MID_GRAY = 128


class SpotChecker:
    """Schedules and runs spot checks on the buffered packets, with an adaptive threshold.

    Each check returns whether the scene has changed since `reference`, the last output frame.
    """

    def __init__(
        self,
        decoder: Decoder,
        buffer: PacketBuffer,
        keyframes: KeyframeSchedule,
        parameters: DecodeGateParameters,
    ) -> None:
        self.threshold_scale = 1.0
        self._decoder = decoder
        self._buffer = buffer
        self._keyframes = keyframes
        self._parameters = parameters
        self._last_check_time = 0.0

    def restart_interval(self, stream_time: float) -> None:
        """Record that the scene is known up to `stream_time`."""
        self._last_check_time = stream_time

    def record_false_alarm(self) -> None:
        scale = self._parameters.false_alarm_threshold_factor * self.threshold_scale
        self.threshold_scale = min(scale, self._parameters.max_threshold_scale)

    def record_unchanged_keyframe(self) -> None:
        scale = self._parameters.unchanged_keyframe_threshold_factor * self.threshold_scale
        self.threshold_scale = max(1.0, scale)

    def check_last_packet(self, reference: Frame, activity: SceneActivity) -> bool:
        """Check a size outlier. If the expected motion vectors are missing, assume a change."""
        self.restart_interval(self._buffer.packets[-1].stream_time)
        residual = self._buffer.decode_isolated(self._buffer.last_index)
        if self._decoder.has_motion_vectors and not _has_motion_field(residual):
            return True
        return self._shows_change(reference, activity, residual)

    def check_if_due(self, reference: Frame, activity: SceneActivity) -> bool:
        """If the periodic check is due, run it on the packet most likely to contain motion."""
        packets, has_motion_vectors = self._buffer.packets, self._decoder.has_motion_vectors
        start_time = self._find_due_window_start(packets[-1])
        if start_time is None:
            return False
        index = select_packet_index(packets, start_time, has_motion_vectors, self._parameters)
        self.restart_interval(packets[-1 if packets[-1].is_keyframe else index].stream_time)
        if has_motion_vectors:
            return self._check_motion_vectors(index, reference, activity)
        return self._shows_change(reference, activity, self._buffer.decode_isolated(index))

    def _find_due_window_start(self, packet: EncodedPacket) -> float | None:
        """Return the stream time after which packets are candidates, or None if none is due."""
        now, keyframes = packet.stream_time, self._keyframes
        interval_seconds = self._parameters.spot_check_interval_seconds
        refinement_seconds = self._parameters.keyframe_refinement_seconds
        if packet.is_keyframe:
            # The gate skips this keyframe, so a packet of the previous GOP is checked instead.
            previous_keyframe_time = now - keyframes.interval_seconds
            start_time = max(self._last_check_time, previous_keyframe_time + refinement_seconds)
            is_due = now - start_time >= interval_seconds / 2
        else:
            start_time = max(self._last_check_time, keyframes.last_time + refinement_seconds)
            is_keyframe_imminent = 0 < keyframes.expected_time - now < interval_seconds / 2
            is_due = (
                now - self._last_check_time >= interval_seconds
                and now > start_time
                and not is_keyframe_imminent
            )
        return start_time if is_due else None

    def _check_motion_vectors(self, index: int, reference: Frame, activity: SceneActivity) -> bool:
        shows_change = partial(self._shows_change, reference, activity)
        # H.264 cannot decode a packet in isolation just after its frame_num has wrapped to 0.
        indices = range(index, -1, -1)[: self._parameters.motion_vector_search_packets]
        residuals = filter(_has_motion_field, map(self._buffer.decode_isolated, indices))
        residual = next(residuals, None)
        if not shows_change(residual):
            return False
        # Noise forms a small moving region in 1% of packets, and a walking person in every one,
        # so a second packet must confirm it. A B-frame may show neither, and cannot confirm.
        return (
            self._decoder.has_b_frames
            or shows_change(residual, self._parameters.conclusive_region_scale)
            or shows_change(next(residuals, None))
        )

    def _shows_change(
        self,
        reference: Frame,
        activity: SceneActivity,
        residual: YuvFrame | None,
        region_scale: float = 1.0,
    ) -> bool:
        if residual is None or residual.bounds != reference.bounds:
            return True
        frame = ResidualFrame(
            reference, residual, self.threshold_scale, region_scale, self._parameters
        )
        return activity.has_changed(reference, frame)


def select_packet_index(
    packets: Sequence[EncodedPacket],
    start_time: float,
    has_motion_vectors: bool,
    parameters: DecodeGateParameters,
) -> int:
    """Return the non-keyframe after `start_time` that is largest relative to its predecessors.

    Motion vectors show a walking person in any packet, so they favour the newest packets, which
    delays the next check the most. Without a candidate, return the last index.
    """
    pattern_length = parameters.frame_pattern_packets

    def compute_score(index: int) -> float:
        predecessors = packets[max(0, index - pattern_length) : index]
        is_favored = has_motion_vectors and index >= len(packets) - pattern_length
        weight = parameters.recent_packet_weight if is_favored else 1
        return (
            weight * packets[index].size_bytes / max(packet.size_bytes for packet in predecessors)
        )

    candidates = (
        index
        for index, packet in enumerate(packets)
        if packet.stream_time > start_time and not packet.is_keyframe
    )
    return max(candidates, key=compute_score, default=len(packets) - 1)


class ResidualFrame(Frame):
    """A reference frame plus a later packet's residual, as input to `SceneActivity.has_changed`.

    `threshold_scale` divides the residual's gain. Both it and `region_scale` multiply the minimum
    size of a region of moving blocks.
    """

    def __init__(
        self,
        reference: Frame,
        residual: YuvFrame,
        threshold_scale: float,
        region_scale: float,
        parameters: DecodeGateParameters,
    ) -> None:
        super().__init__(reference.bounds.width, reference.bounds.height, residual.timestamp)
        self._reference = reference
        self._residual = residual
        self._threshold_scale = threshold_scale
        self._region_scale = region_scale
        self._parameters = parameters

    def _render_luma(self, width: int, height: int) -> Image:
        parameters, residual = self._parameters, self._residual.thumbnail
        kernel_side, border = parameters.residual_blur_pixels, parameters.residual_border_pixels
        blurred = cv2.blur(residual, (kernel_side, kernel_side))
        outline = cv2.subtract(residual, blurred, dtype=cv2.CV_16S)
        outline[:border] = outline[height - border :] = 0
        outline[:, :border] = outline[:, width - border :] = 0
        field = self._residual.motion_field
        gain = (
            parameters.residual_gain_without_vectors if field is None else parameters.residual_gain
        )
        gain /= self._threshold_scale
        luma = cv2.addWeighted(self._reference.thumbnail, 1, outline, gain, 0, dtype=cv2.CV_8U)
        if field is not None:
            block_mask = self._find_moving_regions(field)
            pixel_mask = cv2.resize(block_mask, (width, height), interpolation=cv2.INTER_NEAREST)
            luma = cv2.bitwise_xor(luma, pixel_mask * _MID_GRAY)  # changes each pixel by 128
        return np.asarray(luma)

    def _render_color(self, rect: Rect, width: int, height: int) -> Image:
        reference = self._reference._render_color(rect, width, height)
        residual = self._residual._render_color(rect, width, height)
        gain = self._parameters.residual_gain
        return np.asarray(cv2.addWeighted(reference, 1, residual, gain, -_MID_GRAY * gain))

    def _find_moving_regions(self, field: Matrix) -> Image:
        """Return a mask of shape (rows, columns): 1 for the blocks of large moving regions."""
        parameters = self._parameters
        median_x, median_y = (cv2.medianBlur(field[..., axis], 3) for axis in range(2))
        is_coherent = np.abs(median_x) + np.abs(median_y) >= parameters.min_block_speed_pixels
        is_moving = np.abs(field).sum(axis=2) >= parameters.min_block_speed_pixels
        isolated_count = np.count_nonzero(is_moving & ~is_coherent)
        min_block_count = (self._threshold_scale * self._region_scale) * (
            parameters.min_region_blocks
            + parameters.region_blocks_per_isolated_block * isolated_count
        )
        _, components = cv2.connectedComponents(is_coherent.astype(np.uint8), connectivity=4)
        labels = components.astype(np.intp)
        is_large = np.bincount(labels.ravel()) >= min_block_count
        return np.asarray(is_large[labels] & is_coherent, np.uint8)


def _has_motion_field(residual: YuvFrame | None) -> bool:
    return residual is not None and residual.motion_field is not None
