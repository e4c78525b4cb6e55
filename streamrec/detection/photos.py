"""Detects faces of any size in a photo, from a large group to a close-up."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from streamrec.api import Box, Detector, Face, Image
from streamrec.detection.detections import (
    SAME_FACE_OVERLAP,
    Detection,
    crop_face,
    crop_roi,
    detect_in_region,
    suppress_non_maxima,
)
from streamrec.errors import StreamrecError
from streamrec.imaging.frame import Frame, ImageFrame
from streamrec.imaging.geometry import Rect, compute_overlap

MAX_FACE_COUNT = 200


@dataclass(frozen=True)
class PhotoParameters:
    finest_side_pixels: int = 2048
    """The longer side of the pyramid's first level."""
    coarsest_side_pixels: int = 256
    """The longer side of the pyramid's last level, in which no face is too large for a detector."""
    pyramid_step: float = 4
    padding: float = 0.25
    """Of the last level, as a fraction of the shorter side: detectors miss a face at the edge."""
    min_score: float = 0.5
    portrait_width: float = 0.335
    """The face of a portrait, as a fraction of the photo's width."""
    portrait_centre_tolerance: float = 0.15
    """A portrait face's distance from the centre, as a fraction of the photo's size."""
    portrait_weight: float = 3.0
    """The prominence that a portrait's face gains, as a multiple of its own."""


DEFAULT_PHOTO_PARAMETERS = PhotoParameters()


def crop_photo_faces(detector: Detector, image: Image) -> list[Face]:
    """Return the faces in descending order of prominence."""
    frame = ImageFrame(image)
    return [crop_face(frame, detection) for detection in detect_photo_faces(detector, frame)]


def detect_photo_faces(
    detector: Detector, frame: Frame, parameters: PhotoParameters = DEFAULT_PHOTO_PARAMETERS
) -> list[Detection]:
    """Return the detections in descending order of prominence."""

    def search_levels(levels: Iterable[tuple[Rect, float]]) -> list[Detection]:
        return suppress_non_maxima(
            detection
            for rect, scale in levels
            for detection in detect_in_region(detector, frame, rect, scale)
            if detection.score >= parameters.min_score
        )

    bounds = frame.bounds
    side = max(bounds.width, bounds.height)
    proposals = search_levels(_list_pyramid_levels(bounds, parameters))
    if not proposals and side > parameters.finest_side_pixels:
        # Twice the resolution is expensive, so only a photo with no face yet gets it.
        proposals = search_levels([(bounds, min(1.0, 2 * parameters.finest_side_pixels / side))])
    if len(proposals) > MAX_FACE_COUNT:
        raise StreamrecError(f"The photo shows more than {MAX_FACE_COUNT} faces.")
    detections = suppress_non_maxima(_refine_detection(detector, frame, face) for face in proposals)
    return sorted(detections, key=lambda face: -compute_prominence(face, bounds, parameters))


def compute_prominence(
    detection: Detection, bounds: Rect, parameters: PhotoParameters = DEFAULT_PHOTO_PARAMETERS
) -> float:
    """Rate a face as the photo's subject: score × area, and more if it is framed as a portrait."""
    box, (x, y) = detection.box, detection.box.centre
    # Portraits put the head above the centre, so the vertical offset counts half.
    offset = math.hypot(x / bounds.width - 0.5, (y / bounds.height - 0.5) / 2)
    centre_factor = math.exp(-((offset / parameters.portrait_centre_tolerance) ** 2))
    # The high power gives next to nothing to a small face at the centre of a group.
    size_factor = min(1.0, box.width / bounds.width / parameters.portrait_width) ** 6
    portrait_factor = 1 + parameters.portrait_weight * centre_factor * size_factor
    return detection.score * box.width * box.height * portrait_factor


def find_same_face(box: Box, detections: Iterable[Detection]) -> Detection | None:
    """Return the best detection that overlaps `box`, and is within a factor of 2 of its width."""
    candidates = [
        detection
        for detection in detections
        if compute_overlap(box, detection.box) > SAME_FACE_OVERLAP
        and 0.5 < detection.box.width / box.width < 2
    ]
    return max(candidates, key=lambda detection: detection.score, default=None)


def _list_pyramid_levels(bounds: Rect, parameters: PhotoParameters) -> Iterator[tuple[Rect, float]]:
    side = max(bounds.width, bounds.height)
    scale = min(1.0, parameters.finest_side_pixels / side)
    while side * scale > 1.5 * parameters.coarsest_side_pixels:  # else the last level covers it
        yield bounds, scale
        scale /= parameters.pyramid_step
    padding = round(parameters.padding * min(bounds.width, bounds.height))
    padded = Rect(-padding, -padding, bounds.right + padding, bounds.bottom + padding)
    yield padded, min(1.0, parameters.coarsest_side_pixels / side)


def _refine_detection(detector: Detector, frame: Frame, proposal: Detection) -> Detection:
    """Detect again in a ROI, as for a camera, so that photos and video give comparable crops."""
    roi = crop_roi(frame, proposal.box, detector.best_face)
    (output,) = detector.detect_each([roi.image])
    refined = find_same_face(proposal.box, roi.map_to_frame(output))
    return replace(refined, score=max(refined.score, proposal.score)) if refined else proposal
