"""Renders a camera's latest frame with its tracks, zones and masks."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from streamrec.api import Image
from streamrec.config import CameraSettings
from streamrec.config.camera import Polygon
from streamrec.imaging.drawing import draw_annotations, draw_label
from streamrec.imaging.frame import Frame
from streamrec.imaging.image_io import encode_jpeg
from streamrec.pipeline.annotation import annotate_tracks
from streamrec.recognition.track_snapshot import TrackSnapshot

ZONE_COLOUR = (250, 190, 90)
MASK_COLOUR = (40, 40, 40)
ZONE_LABEL_PIXELS = 13
JPEG_QUALITY = 75


def render_preview(
    frame: Frame, max_width: int, settings: CameraSettings, tracks: Iterable[TrackSnapshot]
) -> bytes:
    """Return a JPEG that is at most `max_width` pixels wide."""
    scale = min(1.0, max_width / frame.bounds.width)
    image = frame.crop_image(frame.bounds, scale)
    for mask in settings.masks:
        cv2.fillPoly(image, [_scale_polygon(mask, image)], MASK_COLOUR)
    for zone_name, zone in settings.zones.items():
        vertices = _scale_polygon(zone, image)
        cv2.polylines(image, [vertices], True, ZONE_COLOUR, 2, cv2.LINE_AA)
        x, y = vertices[0].tolist()
        draw_label(image, zone_name, (x, y), ZONE_COLOUR, ZONE_LABEL_PIXELS)
    draw_annotations(image, annotate_tracks(tracks).values(), scale)
    return encode_jpeg(image, JPEG_QUALITY)


def _scale_polygon(polygon: Polygon, image: Image) -> NDArray[np.int32]:
    """Convert vertices from fractions of the frame to pixels of `image`, with shape (n, 2)."""
    height, width = image.shape[:2]
    return np.array([(round(x * width), round(y * height)) for x, y in polygon], np.int32)
