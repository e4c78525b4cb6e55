"""Frame sources: network streams, USB cameras, video files and image sequences.

Importing this package loads no decoder, so the supervisor can use its URL functions.
"""

from typing import TYPE_CHECKING

from streamrec.sources.address import derive_camera_name, redact_url
from streamrec.sources.parameters import (
    DEFAULT_CAPTURE_PARAMETERS,
    DEFAULT_GATE_PARAMETERS,
    CaptureParameters,
    DecodeGateParameters,
)
from streamrec.sources.source import Source, SourceError

if TYPE_CHECKING:
    from streamrec.config import CameraSettings
    from streamrec.sources.activity import ActivityGetter

__all__ = ["Source", "SourceError", "derive_camera_name", "open_source", "redact_url"]


def open_source(
    settings: CameraSettings,
    get_activity: ActivityGetter | None = None,
    *,
    is_paced: bool = False,
    capture_parameters: CaptureParameters = DEFAULT_CAPTURE_PARAMETERS,
    gate_parameters: DecodeGateParameters = DEFAULT_GATE_PARAMETERS,
) -> Source:
    """Open the source at `settings.url`, or raise SourceError.

    The reading thread calls `get_activity` once per packet. Without it, decoding is never
    suspended. With `is_paced`, a recording plays in real time.
    """
    from streamrec.sources.image_sequence import ImageSequenceSource, is_image_sequence
    from streamrec.sources.video import VideoSource

    if settings.path and is_image_sequence(settings.path):
        return ImageSequenceSource(settings.path, settings, is_paced, capture_parameters)
    get_activity = get_activity if settings.doze else None
    return VideoSource(settings, get_activity, is_paced, capture_parameters, gate_parameters)
