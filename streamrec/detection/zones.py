"""A camera's zones and masks: which parts of the frame are monitored, and their names."""

from functools import lru_cache

import cv2
import numpy as np

from streamrec.api import Box, Image
from streamrec.config import CameraSettings
from streamrec.config.camera import Polygon
from streamrec.imaging.geometry import Rect


class Zones:
    def __init__(self, settings: CameraSettings) -> None:
        self._zones = dict(settings.zones)
        self._masks = settings.masks

    def is_monitored(self, box: Box, bounds: Rect) -> bool:
        if any(_contains_centre(mask, box, bounds) for mask in self._masks):
            return False
        return not self._zones or self.find_zone_name(box, bounds) is not None

    def find_zone_name(self, box: Box, bounds: Rect) -> str | None:
        """Return the first zone that contains the centre of `box`."""
        for name, polygon in self._zones.items():
            if _contains_centre(polygon, box, bounds):
                return name
        return None

    def get_mask(self, shape: tuple[int, ...]) -> Image:
        """Return a (height, width) image that is 255 where it is monitored, and 0 elsewhere."""
        return _render_mask(tuple(self._zones.values()), self._masks, shape)


def _contains_centre(polygon: Polygon, box: Box, bounds: Rect) -> bool:
    # A centre outside the frame counts as being on its edge.
    x, y = np.clip(np.divide(box.centre, (bounds.width, bounds.height)), 0, 1).tolist()
    return cv2.pointPolygonTest(np.array(polygon, np.float32), (x, y), False) >= 0


@lru_cache(maxsize=256)
def _render_mask(
    zones: tuple[Polygon, ...], masks: tuple[Polygon, ...], shape: tuple[int, ...]
) -> Image:
    mask = np.full(shape, 0 if zones else 255, np.uint8)
    for polygons, value in ((zones, 255), (masks, 0)):
        for polygon in polygons:
            corners = np.rint(np.multiply(polygon, shape[::-1])).astype(np.int32)
            cv2.fillPoly(mask, [corners], value)
    return mask
