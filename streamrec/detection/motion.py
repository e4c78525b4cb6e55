"""Motion detection, by the difference between two grey thumbnails."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from streamrec.api import Image
from streamrec.detection.zones import Zones
from streamrec.imaging.frame import Frame
from streamrec.imaging.geometry import Rect


@dataclass(frozen=True)
class MotionParameters:
    faces_per_short_side: float = 36
    """Without `min_face`, the smallest face is the frame's shorter side divided by this."""
    noise_level: int = 10
    """Grey levels. A smaller difference between thumbnails is sensor noise."""
    min_changed_area: float = 0.5
    """In areas of the smallest face, so that a clock's digits are no motion."""
    min_changed_pixels: float = 2.0
    """In thumbnail pixels, however small that face is."""
    region_margin: float = 0.25
    """A fraction of the region's size, as only one edge of a large, slow face may have moved."""
    min_gain_change: float = 0.02
    """A larger relative change of brightness is a change of exposure."""
    saturation_level: int = 215
    """Grey level from which pixels are ignored in a change of exposure, as glare spreads."""


@dataclass(frozen=True)
class MotionDetector:
    """It is stateless, so any thread may call it."""

    zones: Zones
    min_face_pixels: int | None
    """The camera's `min_face`."""
    min_usable_face_pixels: int
    """The features' `smallest_face`."""
    parameters: MotionParameters

    def get_min_face_pixels(self, bounds: Rect) -> float:
        """Return the width of the smallest face of interest in a frame of this size."""
        relative_pixels = min(bounds.width, bounds.height) / self.parameters.faces_per_short_side
        return self.min_face_pixels or max(relative_pixels, self.min_usable_face_pixels)

    def find_motion_region(
        self, reference: Image, frame: Frame, ignored: Iterable[Rect] = ()
    ) -> Rect | None:
        """Return where `frame` differs from the thumbnail `reference`, with a margin for a face.

        The result and `ignored` are in frame pixels.
        """
        parameters, thumbnail = self.parameters, frame.thumbnail
        if reference.shape != thumbnail.shape:
            return frame.bounds
        face_pixels = self.get_min_face_pixels(frame.bounds)
        scale = thumbnail.shape[1] / frame.bounds.width
        difference = self._compute_difference(reference, thumbnail)
        _, changed = cv2.threshold(difference, parameters.noise_level, 255, cv2.THRESH_BINARY)
        changed = cv2.bitwise_and(changed, self.zones.get_mask(thumbnail.shape))
        for rect in ignored:
            left, top, right, bottom = (max(0, round(edge * scale)) for edge in rect)
            changed[top:bottom, left:right] = 0
        min_pixel_count = max(
            parameters.min_changed_pixels, parameters.min_changed_area * (face_pixels * scale) ** 2
        )
        if cv2.countNonZero(changed) < min_pixel_count:
            return None
        kernel_size = 2 * round(face_pixels * scale / 2) + 3  # odd, and a little over one face
        density = cv2.boxFilter(changed, cv2.CV_32F, (kernel_size, kernel_size), normalize=False)
        x, y, width, height = cv2.boundingRect((density >= 255 * min_pixel_count).astype(np.uint8))
        if not width:
            return None
        margin = face_pixels + parameters.region_margin * max(width, height) / scale
        start = (x / scale - margin, y / scale - margin)
        end = ((x + width) / scale + margin, (y + height) / scale + margin)
        return Rect(*(2 * round(edge / 2) for edge in start + end)).intersect(frame.bounds)

    def _compute_difference(self, before: Image, after: Image) -> Image:
        """Return the absolute difference that a global change of gain does not explain."""
        gains = np.sort((after[::6, ::6] + 1.0) / (before[::6, ::6] + 1.0), axis=None)
        gain = float(gains[len(gains) // 2])  # np.median takes several times as long
        compensated = cv2.convertScaleAbs(before, alpha=gain)
        lower, upper = cv2.min(before, compensated), cv2.max(before, compensated)
        darker, brighter = cv2.subtract(lower, after), cv2.subtract(after, upper)
        difference = np.asarray(cv2.max(darker, brighter), np.uint8)
        if abs(gain - 1) > self.parameters.min_gain_change:
            brightness = cv2.dilate(cv2.min(before, after), np.ones((3, 3)))
            difference[brightness >= self.parameters.saturation_level] = 0
        return difference
