"""Opens a stream, device or file with FFmpeg, and reads its video packets.

FFmpeg's exceptions and containers include the URL with its password, so none leaves this module.
"""

import errno
import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from streamrec.config import CameraSettings
from streamrec.errors import StreamrecError
from streamrec.sources.address import build_authenticated_url, parse_host, redact_url
from streamrec.sources.packets import VideoPacket
from streamrec.sources.parameters import CaptureParameters
from streamrec.sources.source import SourceError

MAX_FRAME_PIXELS = 8192 * 4352

_FORMATS_WITHOUT_TIMESTAMPS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}
_TIMEOUT_REASON = "it does not respond"
_REASONS_BY_ERROR_TYPE: dict[type[Exception], str] = {
    av.error.HTTPUnauthorizedError: "the user name or password was refused",
    av.error.HTTPForbiddenError: "access is forbidden",
    av.error.HTTPNotFoundError: "the server has no stream at that path",
    av.error.ExitError: _TIMEOUT_REASON,
    TimeoutError: _TIMEOUT_REASON,
}


class Demuxer:
    def __init__(self, settings: CameraSettings, parameters: CaptureParameters) -> None:
        self._redacted_url = redact_url(settings.url)
        self._settings = settings
        self._parameters = parameters
        self._container = container = self._open_container()
        try:
            self.stream = stream = self._select_video_stream()
        except SourceError:
            self.close()
            raise
        is_untimed_format = container.format.name in _FORMATS_WITHOUT_TIMESTAMPS
        # An HTTP source is a recording only if both its size and its duration are known.
        is_finite = settings.path or (
            container.size and container.duration and not is_untimed_format
        )
        self.is_live = settings.is_device or not is_finite
        self.has_timestamps = not (self.is_live and is_untimed_format)
        """False if FFmpeg synthesises the timestamps of a live source, as it does for MJPEG."""
        self.time_base_seconds = float(stream.time_base or 0)
        self.has_real_gaps = not (self.is_live or Flags.ts_discont in Flags(container.format.flags))
        """Whether a forward timestamp jump is a pause in the recording, not a discontinuity."""
        self.origin_seconds: float | None = None
        self.duration_seconds: float | None = None
        if not self.is_live:
            self.origin_seconds = stream.start_time and stream.start_time * self.time_base_seconds
            self.duration_seconds = container.duration and container.duration / av.time_base

    def read_packets(self) -> Iterator[VideoPacket | None]:
        """Yield each video packet, and None for any other, so the caller can apply a timeout."""
        stream_index, error_count = self.stream.index, 0
        while True:
            try:
                for packet in cast(Iterator[VideoPacket], self._container.demux()):
                    error_count = 0
                    yield packet if packet.stream_index == stream_index and packet.size else None
                return
            except av.FFmpegError as error:
                reason = _describe_error(error)
            if self.is_live:
                raise self.create_read_error("the connection timed out or was closed")
            error_count += 1  # a local file is often readable again after a corrupt section
            if self._settings.path is None or error_count > self._parameters.max_read_errors:
                raise self.create_read_error(reason)

    def close(self) -> None:
        self._container.close()

    def create_read_error(self, reason: str) -> SourceError:
        return SourceError(f"Cannot continue reading {self._redacted_url}: {reason}.")

    def _create_open_error(self, reason: str) -> SourceError:
        return SourceError(f"Cannot open {self._redacted_url}: {reason}.")

    def _open_container(self) -> InputContainer:
        settings, parameters = self._settings, self._parameters
        timeouts = parameters.open_timeout_seconds, parameters.read_timeout_seconds
        try:
            return av.open(
                settings.url if settings.path else build_authenticated_url(settings),
                format="v4l2" if settings.is_device else None,
                options=_build_ffmpeg_options(settings, parameters),
                timeout=None if settings.path else timeouts,
                hwaccel=_create_hardware_accelerator(settings),
            )
        except StreamrecError as error:
            reason = str(error).rstrip(".")
        except av.FFmpegError as error:
            reason = _diagnose_open_error(error, settings)
        except RuntimeError:
            reason = f"the {settings.hardware_decoder} decoder cannot decode its video"
        raise self._create_open_error(reason)  # outside `except`, so that nothing is chained

    def _select_video_stream(self) -> VideoStream:
        streams = [
            stream
            for stream in self._container.streams.video
            if stream.codec_context and not stream.disposition & Disposition.attached_pic
        ]
        if not streams or self._container.format.name == "tty":  # "tty" renders text as video
            raise self._create_open_error("it has no video that can be decoded")
        stream = max(streams, key=_count_frame_pixels)
        if _count_frame_pixels(stream) > MAX_FRAME_PIXELS:
            raise self._create_open_error(
                f"its frame size of {stream.codec_context.width}×{stream.codec_context.height} "
                f"exceeds the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
            )
        return stream


def _count_frame_pixels(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _build_ffmpeg_options(
    settings: CameraSettings, parameters: CaptureParameters
) -> dict[str, str]:
    probe_options = {"threads": "1", "max_pixels": str(MAX_FRAME_PIXELS)}
    if settings.is_device:
        return probe_options
    if settings.path:
        return probe_options | {"protocol_whitelist": "file"}  # a playlist may contain URLs
    options = probe_options | {
        "protocol_whitelist": "http,https,tcp,tls,crypto",
        "http_proxy": "",
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "analyzeduration": str(round(parameters.probe_duration_seconds * av.time_base)),
        "fpsprobesize": "0",
        "tls_verify": "1",
    }
    if settings.ca_file and not settings.ca_file.is_file():
        raise SourceError(f"its ca_file {settings.ca_file} is missing")
    # The FFmpeg build in PyAV's wheel does not know the system's certificate path.
    if ca_file := settings.ca_file or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = str(ca_file)
    return options


def _create_hardware_accelerator(settings: CameraSettings) -> HWAccel | None:
    if settings.hardware_decoder is None:
        return None
    accelerator = HWAccel(settings.hardware_decoder, allow_software_fallback=False)
    with suppress(av.FFmpegError):
        if av.CodecContext.create("h264", "r", accelerator).is_hwaccel:  # opens the device
            return accelerator
    raise SourceError(
        f"no {settings.hardware_decoder} device is available. Check its driver, or remove "
        "hardware_decoder"
    )


def _diagnose_open_error(error: av.FFmpegError, settings: CameraSettings) -> str:
    """FFmpeg uses one error code for several causes, and only its disabled log separates them."""
    if not (error.errno == errno.EIO or isinstance(error, av.InvalidDataError | EOFError)):
        return _describe_error(error)
    if settings.path:
        return "it is not video, or is damaged"
    if error.errno == errno.EIO:
        try:
            socket.getaddrinfo(parse_host(settings.url), None)
        except OSError, UnicodeError:
            return "its host name cannot be resolved"
        if settings.url.startswith(("rtsps", "https")):
            return "its certificate is not trusted (see ca_file), or it does not support TLS"
    return "it does not respond with video"


def _describe_error(error: av.FFmpegError) -> str:
    for error_type, reason in _REASONS_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            return reason
    message = error.strerror or "unknown error"
    return message[0].lower() + message[1:]
