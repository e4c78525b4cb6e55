"""Video frames that convert and scale only the requested regions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from streamrec.api import Image
from streamrec.imaging.geometry import Rect

THUMBNAIL_SIDE_PIXELS = 192
MAX_ASPECT_RATIO = 50
"""The detector's input is scaled by the shorter side, so its area grows with this ratio."""


@dataclass(frozen=True)
class FrameTimestamp:
    """The capture time of a frame."""

    stream_time: float = 0.0
    """Seconds on the video's own clock. It never decreases while a source stays open."""
    wall_time: float = 0.0
    """Unix time in seconds."""
    position: float | None = None
    """Seconds from the start of a recording. None for a live source."""


class Frame(ABC):
    """An upright image. All coordinates are in its pixels."""

    def __init__(self, width: int, height: int, timestamp: FrameTimestamp) -> None:
        self.bounds = Rect(0, 0, width, height)
        self.timestamp = timestamp

    @cached_property
    def thumbnail(self) -> Image:
        """The luma channel, scaled so that its longer side is THUMBNAIL_SIDE_PIXELS."""
        scale = THUMBNAIL_SIDE_PIXELS / max(self.bounds.width, self.bounds.height)
        return self._render_luma(*_compute_scaled_size(self.bounds, scale))

    def crop_image(self, rect: Rect, scale: float = 1.0) -> Image:
        """Return `rect` as a BGR image, resized by `scale`. Pixels outside the frame are black."""
        width, height = _compute_scaled_size(rect, scale)
        visible = rect.intersect(self.bounds)
        if visible == rect:
            return self._render_color(rect, width, height)
        canvas = np.zeros((height, width, 3), np.uint8)
        left, right = (round((x - rect.left) * scale) for x in (visible.left, visible.right))
        top, bottom = (round((y - rect.top) * scale) for y in (visible.top, visible.bottom))
        view = canvas[top:bottom, left:right]
        if view.size:
            view[:] = self._render_color(visible, view.shape[1], view.shape[0])
        return canvas

    @abstractmethod
    def _render_luma(self, width: int, height: int) -> Image:
        """Return the whole frame's luma, with shape (height, width)."""

    @abstractmethod
    def _render_color(self, rect: Rect, width: int, height: int) -> Image:
        """Return a new BGR array of shape (height, width, 3). `rect` is inside the frame."""


class ImageFrame(Frame):
    """A frame that is backed by a BGR array, such as a photo."""

    def __init__(self, image: Image, timestamp: FrameTimestamp | None = None) -> None:
        super().__init__(image.shape[1], image.shape[0], timestamp or FrameTimestamp())
        self._image = image

    def _render_luma(self, width: int, height: int) -> Image:
        resized = resize_image(self._image, width, height)
        return np.asarray(cv2.cvtColor(resized, cv2.COLOR_BGR2GRAY))

    def _render_color(self, rect: Rect, width: int, height: int) -> Image:
        region = self._image[rect.top : rect.bottom, rect.left : rect.right]
        return resize_image(region, width, height)


def find_shape_error(width: int, height: int) -> str | None:
    """Return the reason for rejecting an image or video of this size in pixels, or None."""
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        return (
            f"it is {width}×{height} pixels, and the aspect ratio's limit is {MAX_ASPECT_RATIO}:1"
        )
    return None


def resize_image(image: Image, width: int, height: int) -> Image:
    """Halve repeatedly, then interpolate. This anti-aliases like INTER_AREA, but is much faster."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half_size = image.shape[1] // 2, image.shape[0] // 2
        image = np.asarray(cv2.resize(image, half_size, interpolation=cv2.INTER_LINEAR))
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def _compute_scaled_size(rect: Rect, scale: float) -> tuple[int, int]:
    return max(1, round(rect.width * scale)), max(1, round(rect.height * scale))
