"""Decodes packets into at most `fps` frames per second, skipping the others where possible."""

from collections import deque
from collections.abc import Iterator

import av
from av.codec.context import Flags2
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from streamrec.config import CameraSettings
from streamrec.imaging.frame import Frame, FrameTimestamp
from streamrec.sources.demuxer import MAX_FRAME_PIXELS
from streamrec.sources.packets import EncodedPacket
from streamrec.sources.timestamps import MAX_REORDERED_FRAMES, compute_slot_index
from streamrec.sources.yuv_frame import CHROMA_SUBSAMPLING, YuvFrame

_PTS_TICKS_PER_SECOND = 1_000_000


class Decoder:
    def __init__(self, context: VideoCodecContext, settings: CameraSettings) -> None:
        context.thread_count = 1
        context.flags2 |= Flags2.export_mvs  # for spot checks; immutable once the codec is open
        context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        self.failure_count = 0
        """Packets since the last valid frame that left no rejected packet outstanding."""
        self.has_intra_refresh = False
        """Whether the stream spreads each keyframe over many frames."""
        self.has_motion_vectors = context.name == "h264"
        self._context = context
        self._settings = settings
        self._is_intra_only = context.codec.intra_only
        self._reformatter = VideoReformatter()
        self._submitted_slots: deque[int] = deque(maxlen=MAX_REORDERED_FRAMES)
        self._last_output_slot = -1
        self._rejection_count = 0
        self._keyframe_pts: int | None = None

    @property
    def has_b_frames(self) -> bool:
        return self._context.has_b_frames

    def decode_packet(self, packet: EncodedPacket) -> Iterator[Frame]:
        """Decode the next packet. Frames are output in presentation order, once per time slot."""
        slot = compute_slot_index(packet.stream_time, self._settings.fps)
        is_redundant = slot <= self._last_output_slot or slot in self._submitted_slots
        if not is_redundant:
            self._submitted_slots.append(slot)
        elif self._is_intra_only:
            return
        self._context.skip_frame = "NONREF" if is_redundant else "DEFAULT"
        av_frames = self._submit_packet(packet)
        if packet.is_keyframe:
            self._keyframe_pts = packet.av_packet.pts
        yield from self._output_new_frames(av_frames)

    def drain_frames(self) -> Iterator[Frame]:
        """Output the frames in the reorder buffer. The next packet must be a keyframe."""
        av_frames = self._submit_packet(None)
        self._reset_codec()
        return self._output_new_frames(av_frames)

    def decode_isolated(self, packet: EncodedPacket) -> YuvFrame | None:
        """Decode `packet` without reference frames. `decode_packet` must restart at a keyframe.

        A non-keyframe is decoded onto mid-grey, so the result is its residual.
        """
        context = self._context
        self._reset_codec()
        context.skip_frame = "DEFAULT"
        context.flags2 |= Flags2.show_all
        av_frames = self._submit_packet(packet) or self._submit_packet(None)
        context.flags2 &= ~Flags2.show_all
        self._reset_codec()
        if not av_frames or (packet.is_keyframe and av_frames[0].is_corrupt):
            return None
        return self._wrap_frame(av_frames[0], packet.stream_time)

    def skip_to(self, stream_time: float) -> None:
        """Output no frame up to and including the time slot of `stream_time`."""
        slot = compute_slot_index(stream_time, self._settings.fps)
        self._last_output_slot = max(self._last_output_slot, slot)

    def _reset_codec(self) -> None:
        self._context.flush_buffers()
        self._submitted_slots.clear()

    def _submit_packet(self, packet: EncodedPacket | None) -> list[av.VideoFrame]:
        """Return the frames that become available. None signals the end of the stream."""
        if packet:
            packet.av_packet.pts = round(packet.stream_time * _PTS_TICKS_PER_SECOND)
        try:
            return self._context.decode(packet.av_packet if packet else None)
        except av.FFmpegError:
            self._rejection_count += 1
            return []  # the packets after a corrupt one are usually decodable

    def _output_new_frames(self, av_frames: list[av.VideoFrame]) -> Iterator[Frame]:
        self.failure_count += 1
        for av_frame in av_frames:
            if av_frame.pts == self._keyframe_pts:
                self.has_intra_refresh = av_frame.pict_type in (PictureType.P, PictureType.B)
                self._rejection_count = 0
            if av_frame.is_corrupt:
                continue
            # Another codec's packets occasionally decode, so each frame offsets one rejection only.
            self._rejection_count = max(0, self._rejection_count - 1)
            if not self._rejection_count:
                self.failure_count = 0
            stream_time = (av_frame.pts or 0) / _PTS_TICKS_PER_SECOND
            slot = compute_slot_index(stream_time, self._settings.fps)
            if slot > self._last_output_slot:
                self._last_output_slot = slot
                yield self._wrap_frame(av_frame, stream_time)

    def _wrap_frame(self, av_frame: av.VideoFrame, stream_time: float) -> YuvFrame:
        rotation_degrees = (self._settings.rotate - 90 * round(av_frame.rotation / 90)) % 360
        pixel_format = av_frame.format
        if pixel_format.name not in CHROMA_SUBSAMPLING or av_frame.planes[0].line_size < 0:
            is_rgb = pixel_format.is_rgb or pixel_format.has_palette
            av_frame = self._reformatter.reformat(
                av_frame,
                format="yuv420p" if pixel_format.chroma_height(2) == 1 else "yuv422p",
                dst_colorspace=Colorspace.ITU601 if is_rgb else None,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
        return YuvFrame(av_frame, rotation_degrees, FrameTimestamp(stream_time))
