"""Synthetic packets and a decoder for them, for tests of the decode gate without video."""

from typing import NamedTuple

import numpy as np

from streamrec.imaging.frame import Frame, FrameTimestamp
from streamrec.sources.packets import EncodedPacket

FRAME_RATE = 10
KEYFRAME_BYTES = 10_000
# Idle packet sizes that select each of the default gating profiles.
CLEAN_BYTES, MODERATE_BYTES, NOISY_BYTES = 20, 150, 1000
OUTLIER_BYTES = 5000


class Payload(NamedTuple):
    """Replaces the bitstream. Frames differ if their `scene` values (0 to 3) differ."""

    frame_index: int
    scene: int = 0
    residual_side: int = 0
    """The side in pixels of a bright square in the packet's residual."""
    motion_side: int = 0
    """The side in blocks of a square of motion vectors."""
    is_corrupt: bool = False
    """Whether the packet cannot be decoded in isolation."""


def make_packet(frame_index, is_keyframe, size_bytes, **payload_fields):
    payload = Payload(frame_index, **payload_fields)
    return EncodedPacket(payload, frame_index / FRAME_RATE, is_keyframe, size_bytes)


def has_changed(before, after):
    return bool((np.abs(before.thumbnail.astype(int) - after.thumbnail) > 30).any())


class FakeFrame(Frame):
    def __init__(self, packet, level, square_side=0, motion_field=None):
        super().__init__(192, 32, FrameTimestamp(packet.stream_time))
        self.index = packet.av_packet.frame_index
        self.motion_field = motion_field
        self._level = level
        self._square_side = square_side

    def _render_luma(self, width, height):
        luma = np.full((height, width), self._level, np.uint8)
        luma[8 : 8 + self._square_side, 8 : 8 + self._square_side] = 255
        return luma

    def _render_color(self, rect, width, height):
        raise NotImplementedError


class FakeDecoder:
    """Outputs each frame once, and asserts that the gate supplies its reference frames."""

    def __init__(self, has_motion_vectors=False, has_b_frames=False, has_intra_refresh=False):
        self.has_motion_vectors = has_motion_vectors
        self.has_b_frames = has_b_frames
        self.has_intra_refresh = has_intra_refresh
        self.decoded_indices = []
        self.isolated_indices = []
        self._next_index = None
        self._last_output_time = -1.0

    def decode_packet(self, packet):
        index = packet.av_packet.frame_index
        assert packet.is_keyframe or index == self._next_index, f"frame {index} has no reference"
        self._next_index = index + 1
        self.decoded_indices.append(index)
        if packet.stream_time > self._last_output_time:
            self._last_output_time = packet.stream_time
            yield self._render_scene(packet)

    def decode_isolated(self, packet):
        payload = packet.av_packet
        self._next_index = None
        self.isolated_indices.append(payload.frame_index)
        if payload.is_corrupt:
            return None
        if packet.is_keyframe:
            return self._render_scene(packet)
        field = None
        if self.has_motion_vectors:
            field = np.zeros((12, 12, 2), np.float32)
            field[2 : 2 + payload.motion_side, 2 : 2 + payload.motion_side] = 3
        return FakeFrame(packet, 128, payload.residual_side, field)

    def skip_to(self, stream_time):
        self._last_output_time = max(self._last_output_time, stream_time)

    def drain_frames(self):
        self._next_index = None
        return iter(())

    def _render_scene(self, packet):
        return FakeFrame(packet, 50 * packet.av_packet.scene)
