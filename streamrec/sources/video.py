"""A source for anything that FFmpeg reads: demuxer → timestamp normaliser → gate → decoder."""

import time
from collections.abc import Iterator

from streamrec.config import CameraSettings
from streamrec.imaging.frame import Frame, FrameTimestamp, find_shape_error
from streamrec.sources.activity import ActivityGetter, SceneActivity
from streamrec.sources.decode_gate import DecodeGate
from streamrec.sources.decoder import Decoder
from streamrec.sources.demuxer import Demuxer
from streamrec.sources.gop_tail import drop_gop_tails
from streamrec.sources.packets import EncodedPacket
from streamrec.sources.parameters import CaptureParameters, DecodeGateParameters
from streamrec.sources.source import Source, SourceError
from streamrec.sources.timestamps import TimestampNormalizer

_MAX_FRAME_RATE = 1000  # a higher declared rate is the container's time base
_ALWAYS_ACTIVE = SceneActivity()


class VideoSource(Source):
    def __init__(
        self,
        settings: CameraSettings,
        get_activity: ActivityGetter | None,
        is_paced: bool,
        parameters: CaptureParameters,
        gate_parameters: DecodeGateParameters,
    ) -> None:
        self._demuxer = demuxer = Demuxer(settings, parameters)
        super().__init__(parameters)
        stream = demuxer.stream
        declared_rate = float(stream.average_rate or stream.guessed_rate or 0)
        is_plausible = 0 < declared_rate <= _MAX_FRAME_RATE
        self.frame_rate = declared_rate if is_plausible else parameters.default_frame_rate
        self.is_live = demuxer.is_live
        self.duration_seconds = demuxer.duration_seconds
        self._is_paced = is_paced and not self.is_live
        self._fps = settings.fps
        self._is_gated = get_activity is not None
        self._get_activity = get_activity or (lambda: _ALWAYS_ACTIVE)
        self._gate_parameters = gate_parameters
        self._normalizer = TimestampNormalizer(
            self.frame_rate, demuxer.origin_seconds, demuxer.has_real_gaps, parameters
        )
        self._decoder = Decoder(stream.codec_context, settings)
        self._gate = DecodeGate(self._decoder, gate_parameters)

    @property
    def is_decoding_suspended(self) -> bool:
        return self._gate.is_suspended

    @property
    def is_replaying(self) -> bool:
        return self._gate.is_replaying

    def read_frames(self) -> Iterator[Frame]:
        has_frames = False
        for frame in self._decode_frames():
            has_frames = True
            if reason := find_shape_error(frame.bounds.width, frame.bounds.height):
                raise self._demuxer.create_read_error(reason)
            frame.timestamp = self._create_timestamp(frame.timestamp.stream_time)
            yield frame
        if self._interrupt_event.is_set():
            return
        if self.is_live:
            raise self._demuxer.create_read_error("the stream ended")
        if not has_frames or self._has_decoder_failed():
            raise self._create_decode_error()

    def close(self) -> None:
        self._demuxer.close()

    def _decode_frames(self) -> Iterator[Frame]:
        packets = self._skip_late_packets(self._read_packets())
        packets = drop_gop_tails(packets, self._fps, self._can_drop_gop_tail, self._gate_parameters)
        try:
            for packet in packets:
                yield from self._gate.process_packet(packet, self._get_activity())
                if self.is_live and self._has_decoder_failed():
                    raise self._create_decode_error()
        except SourceError:
            yield from self._gate.finish_stream(self._get_activity())
            raise
        if not self._interrupt_event.is_set():
            yield from self._gate.finish_stream(self._get_activity())

    def _can_drop_gop_tail(self) -> bool:
        """A B-frame may reference the previous GOP, and a suspended gate needs all packet sizes."""
        return self._is_gated and not (
            self._decoder.has_intra_refresh or self._decoder.has_b_frames or self._gate.is_suspended
        )

    def _read_packets(self) -> Iterator[EncodedPacket]:
        """Yield each video packet, and update `last_progress_time` and `lag_seconds`."""
        demuxer, normalizer = self._demuxer, self._normalizer
        timeout_seconds = self._parameters.read_timeout_seconds
        self.last_progress_time = time.monotonic()
        for packet in demuxer.read_packets():
            if self._interrupt_event.is_set():
                return
            if packet is None:
                elapsed_seconds = time.monotonic() - self.last_progress_time
                if self.is_live and elapsed_seconds > timeout_seconds + self.lag_seconds:
                    raise demuxer.create_read_error(f"it sent no video for {timeout_seconds:g} s")
                continue
            previous_time = normalizer.latest_time
            if demuxer.has_timestamps:
                timestamp = None if packet.pts is None else packet.pts * demuxer.time_base_seconds
            else:
                timestamp = time.monotonic()
            stream_time = normalizer.normalize_timestamp(timestamp)
            if self._is_paced:
                self._pace_playback(normalizer.latest_time)
            self.last_progress_time = time.monotonic()
            yield EncodedPacket(packet, stream_time, packet.is_keyframe, packet.size)
            if self.is_live:
                # Processing time increases the lag and consumed stream time decreases it. Unlike
                # the difference between the camera's clock and the local clock, this cannot drift.
                busy_seconds = time.monotonic() - self.last_progress_time
                consumed_seconds = normalizer.latest_time - previous_time
                self.lag_seconds = max(0.0, self.lag_seconds + busy_seconds - consumed_seconds)

    def _skip_late_packets(self, packets: Iterator[EncodedPacket]) -> Iterator[EncodedPacket]:
        """Start at a keyframe, and skip to the next whenever the lag exceeds `max_lag_seconds`."""
        parameters = self._parameters
        has_started = is_decodable = False
        for packet in packets:
            if packet.is_keyframe:
                has_started = is_decodable = True
            elif self.lag_seconds > parameters.max_lag_seconds and not self._gate.is_suspended:
                is_decodable = (
                    False  # a suspended gate buffers a packet as cheaply as this skips it
                )
            if is_decodable:
                yield packet
            elif has_started:
                self.skipped_frame_count += 1
            elif self.is_live and packet.stream_time > parameters.keyframe_timeout_seconds:
                raise self._demuxer.create_read_error(
                    f"it sent no keyframe for {parameters.keyframe_timeout_seconds:g} s"
                )

    def _create_timestamp(self, stream_time: float) -> FrameTimestamp:
        age_seconds = time.monotonic() - self.last_progress_time
        if self.is_live or self._is_paced:
            age_seconds += self.lag_seconds + self._normalizer.latest_time - stream_time
        position = None if self.is_live else stream_time
        return FrameTimestamp(stream_time, time.time() - age_seconds, position)

    def _has_decoder_failed(self) -> bool:
        return self._decoder.failure_count > self._parameters.max_decode_failures

    def _create_decode_error(self) -> SourceError:
        return self._demuxer.create_read_error("its video cannot be decoded")
