"""The [cameras.NAME] sections."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import Field, ValidationInfo, field_validator

from streamrec.config.base import ConfigPath, resolve_config_path
from streamrec.config.credentials import Credentials

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")

UnitFraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[UnitFraction, UnitFraction], ...], Field(min_length=3)]
"""Vertices (x, y), as fractions of the upright frame's width and height."""


class CameraSettings(Credentials):
    url: str = Field(repr=False, coerce_numbers_to_str=True)
    """A stream's URL, a USB camera's number or device, or the path of a file or a directory."""
    ca_file: ConfigPath | None = None
    """The CA certificates for rtsps and https. They replace the system's."""
    fps: float = Field(10.0, gt=0, le=60)
    """The maximum number of frames per second to process."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise."""
    loop: bool = False
    """Whether the daemon restarts a file or a directory when it ends."""
    doze: bool = True
    """Whether to decode only keyframes while the scene is idle."""
    hardware_decoder: Literal["cuda", "vaapi", "videotoolbox"] | None = None
    min_face: int | None = Field(None, ge=12)
    """The minimum face width in pixels. By default 1/36 of the frame's shorter side."""
    zones: dict[str, Polygon] = Field(default_factory=dict)
    """If there are any, faces outside them are ignored."""
    masks: tuple[Polygon, ...] = ()
    """Faces and motion inside them are ignored."""
    machine: str | None = None
    """The name of the cluster worker that must run this camera."""

    @field_validator("url")
    @classmethod
    def _normalise_url(cls, url: str, info: ValidationInfo) -> str:
        """Return a URL with a scheme in STREAM_SCHEMES, or an absolute path."""
        if not url.strip() or "\0" in url:
            raise ValueError("give a URL, a USB camera's number, a file or a directory")
        if re.fullmatch(r"[0-9]+", url):
            return f"/dev/video{url}"
        if match := re.fullmatch(r"([a-z][a-z0-9+]*)://(.*)", url.strip(), re.I | re.S):
            scheme, location = match[1].lower(), match[2]
            if scheme in STREAM_SCHEMES:
                return f"{scheme}://{location}"
            if scheme != "file":
                raise ValueError(f"a URL must begin with one of {', '.join(STREAM_SCHEMES)}")
            url = unquote(location)
        return str(resolve_config_path(Path(url), info))

    @property
    def path(self) -> Path | None:
        """The file, directory or device, or None for a network stream."""
        return None if self.url.partition("://")[0] in STREAM_SCHEMES else Path(self.url)

    @property
    def is_device(self) -> bool:
        return self.url.startswith(("/dev/video", "/dev/v4l/"))
