"""Detections in frame coordinates, and the crops that go to the detector and the features."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from streamrec.api import Box, Detections, Detector, Face, Image, Matrix
from streamrec.imaging.frame import Frame
from streamrec.imaging.geometry import Rect, compute_overlap, make_square

# Galleries store crops of this geometry, so photos and cameras must agree on it.
MAX_CROP_FACE_PIXELS = 112  # no built-in features use more resolution
CROP_SCALE = 1.8  # in face sizes: room for alignment, and for another detector to find the face
ROI_SCALE = 2.0  # in face sizes
SAME_FACE_OVERLAP = 0.6  # two boxes with this overlap are on one face


@dataclass(frozen=True, eq=False)
class Detection:
    """One face, in frame pixels."""

    box: Box
    score: float
    landmarks: Matrix | None = None
    """Shape (5, 2)."""
    zone: str | None = None


class DetectorInput(NamedTuple):
    """The region `rect` of a frame, scaled for the detector."""

    image: Image
    rect: Rect

    def map_to_frame(self, detections: Detections) -> list[Detection]:
        left, top = self.rect.left, self.rect.top
        scale_x = self.rect.width / self.image.shape[1]
        scale_y = self.rect.height / self.image.shape[0]
        landmarks = detections.landmarks
        if landmarks is not None:
            landmarks = landmarks * (scale_x, scale_y) + (left, top)
        return [
            Detection(
                Box(left + x * scale_x, top + y * scale_y, width * scale_x, height * scale_y),
                float(detections.scores[row]),
                None if landmarks is None else landmarks[row],
            )
            for row, (x, y, width, height) in enumerate(detections.boxes.tolist())
            if min(width, height) > 0
        ]


def crop_region(frame: Frame, rect: Rect, scale: float) -> DetectorInput:
    return DetectorInput(frame.crop_image(rect, scale), rect)


def crop_roi(frame: Frame, box: Box, face_pixels: int) -> DetectorInput:
    """Crop a square region of interest on `box`, scaled so that the face is `face_pixels` wide."""
    rect = make_square(box, ROI_SCALE)
    return crop_region(frame, rect, face_pixels * ROI_SCALE / rect.width)


def detect_in_region(detector: Detector, frame: Frame, rect: Rect, scale: float) -> list[Detection]:
    region = crop_region(frame, rect, scale)
    return region.map_to_frame(detector.detect(region.image))


def crop_face(frame: Frame, detection: Detection) -> Face:
    """Crop the face with a margin from the full-size frame. It is never upscaled."""
    box, landmarks = detection.box, detection.landmarks
    rect = make_square(box, CROP_SCALE)
    image = frame.crop_image(rect, min(1.0, MAX_CROP_FACE_PIXELS / box.width))
    scale = image.shape[1] / rect.width
    x, y = (box.x - rect.left) * scale, (box.y - rect.top) * scale
    return Face(
        image,
        Box(x, y, box.width * scale, box.height * scale),
        None if landmarks is None else (landmarks - (rect.left, rect.top)) * scale,
        detection.score,
    )


def suppress_non_maxima(detections: Iterable[Detection]) -> list[Detection]:
    """Keep the best detection of each face, in descending order of score."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if all(compute_overlap(detection.box, other.box) < SAME_FACE_OVERLAP for other in kept):
            kept.append(detection)
    return kept
