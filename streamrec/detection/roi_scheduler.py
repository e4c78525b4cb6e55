"""Chooses where the detector runs: on a ROI for each track, and periodically on motion."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from streamrec.api import Box, Detector, Image
from streamrec.detection.detections import (
    Detection,
    DetectorInput,
    crop_region,
    crop_roi,
    suppress_non_maxima,
)
from streamrec.detection.motion import MotionDetector
from streamrec.imaging.frame import Frame
from streamrec.imaging.geometry import Rect, compute_overlap
from streamrec.inference import ModelTask, detect_in_regions, detect_in_rois, request_model

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectionParameters:
    search_interval_seconds: float = 0.45
    """Between searches of the motion region."""
    full_search_interval_seconds: float = 20.0
    """Between searches of the whole frame, for a face that entered too slowly to be motion."""
    min_face_tolerance: float = 0.75
    """Without `min_face`, a detection is kept down to this fraction of the smallest face."""
    max_search_side_pixels: float = 450
    """A larger input may hold a face too large to detect, so a coarser scale is searched too."""
    pyramid_step: float = 4
    known_face_overlap: float = 0.5
    """A search result with this overlap is a face that a track's ROI has found already."""
    min_roi_overlap: float = 0.2
    """With the ROI's own box. A neighbour that the ROI's edge cuts is left to its own ROI."""
    max_face_count: int = 64


class DetectionScheduler:
    def __init__(
        self, detector: Detector, motion_detector: MotionDetector, parameters: DetectionParameters
    ) -> None:
        """Only the face sizes of `detector` are read. The runner calls it."""
        self._detector = detector
        self._motion_detector = motion_detector
        self._zones = motion_detector.zones
        self._parameters = parameters
        self._searched_thumbnail: Image | None = None
        self._next_search_time = self._next_full_search_time = -math.inf

    def detect_faces(
        self, frame: Frame, predicted_boxes: Sequence[Box]
    ) -> ModelTask[list[Detection]]:
        """Return the monitored faces in descending order of score, each with its zone."""
        parameters = self._parameters
        known = yield from self._detect_around_boxes(frame, predicted_boxes)
        new_boxes = [
            proposal.box
            for proposal in (yield from self._search_frame(frame))
            if all(
                compute_overlap(proposal.box, detection.box) < parameters.known_face_overlap
                for detection in known
            )
        ]
        max_count = parameters.max_face_count
        new = yield from self._detect_around_boxes(frame, new_boxes[: max_count + 1])
        detections = suppress_non_maxima(known + new)
        if len(detections) > max_count:
            log.warning("A frame has over %d faces. Only the clearest are tracked.", max_count)
        return [
            replace(detection, zone=self._zones.find_zone_name(detection.box, frame.bounds))
            for detection in detections[:max_count]
        ]

    def _detect_around_boxes(
        self, frame: Frame, boxes: Sequence[Box]
    ) -> ModelTask[list[Detection]]:
        parameters = self._parameters
        rois = [crop_roi(frame, box, self._detector.best_face) for box in boxes]
        outputs = yield from request_model(detect_in_rois, [roi.image for roi in rois])
        min_width = self._motion_detector.min_face_pixels or (
            parameters.min_face_tolerance * self._motion_detector.get_min_face_pixels(frame.bounds)
        )
        return suppress_non_maxima(
            detection
            for box, roi, output in zip(boxes, rois, outputs, strict=True)
            for detection in roi.map_to_frame(output)
            if compute_overlap(detection.box, box) > parameters.min_roi_overlap
            and detection.box.width >= min_width
            and self._zones.is_monitored(detection.box, frame.bounds)
        )

    def _search_frame(self, frame: Frame) -> ModelTask[list[Detection]]:
        """Return coarse detections, which a ROI must refine. There are none if no search is due."""
        region = self._schedule_search(frame)
        levels = list(self._build_pyramid(frame, region)) if region else []
        outputs = yield from request_model(detect_in_regions, [level.image for level in levels])
        proposals = suppress_non_maxima(
            detection
            for level, output in zip(levels, outputs, strict=True)
            for detection in level.map_to_frame(output)
        )
        return [face for face in proposals if self._zones.is_monitored(face.box, frame.bounds)]

    def _schedule_search(self, frame: Frame) -> Rect | None:
        now = frame.timestamp.stream_time
        if now < self._next_search_time:
            return None
        region: Rect | None
        if self._searched_thumbnail is None or now >= self._next_full_search_time:
            region = frame.bounds
            self._next_full_search_time = now + self._parameters.full_search_interval_seconds
        else:
            region = self._motion_detector.find_motion_region(self._searched_thumbnail, frame)
        if region:
            self._searched_thumbnail = frame.thumbnail
            self._next_search_time = now + self._parameters.search_interval_seconds
        return region

    def _build_pyramid(self, frame: Frame, region: Rect) -> Iterator[DetectorInput]:
        """Start at the lowest scale at which the smallest face is detectable."""
        scale = self._detector.smallest_face / self._motion_detector.get_min_face_pixels(
            frame.bounds
        )
        yield crop_region(frame, region, scale)
        while min(region.width, region.height) * scale > self._parameters.max_search_side_pixels:
            scale /= self._parameters.pyramid_step
            yield crop_region(frame, region, scale)
