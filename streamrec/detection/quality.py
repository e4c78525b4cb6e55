"""Rates a face by size, pose, detector score and sharpness, from a small grey patch."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from streamrec.api import Box, Face, Features, Image, Matrix, Vector
from streamrec.detection.detections import Detection
from streamrec.imaging.frame import Frame, ImageFrame
from streamrec.imaging.geometry import Rect, make_square

PATCH_SIDE_PIXELS = 32
PATCH_SCALE = 0.9  # in face sizes


@dataclass(frozen=True)
class QualityParameters:
    min_detector_score: float = 0.8
    min_border_distance: float = 0.05
    """From each landmark to the frame's edge, in face widths."""
    max_yaw_ratio: float = 0.75
    """The nose's offset from the midline, in eye distances. At 0.5 it is in line with an eye."""
    yaw_penalty: float = 0.6
    """The fraction of the score that is lost for each unit of yaw ratio."""
    min_sharpness: float = 0.18
    """The Laplacian's standard deviation over the patch's. A sharp face has 0.6 or more."""
    full_score_sharpness: float = 0.5
    full_score_width_pixels: float = 64


DEFAULT_QUALITY_PARAMETERS = QualityParameters()


class RejectionReason(StrEnum):
    """Each value completes the sentence "the face is …"."""

    TOO_SMALL = "too small"
    EXCESSIVE_YAW = "turned too far away"
    LOW_SCORE = "not clearly a face"
    BLURRED = "too blurred"


@dataclass(frozen=True)
class Quality:
    score: float = 0.0
    """From 0 to 1. It ranks the faces of one person."""
    rejection_reason: RejectionReason | None = None


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """A detection that is good enough to be embedded."""

    detection: Detection
    quality_score: float
    patch_descriptor: Vector
    """Zero-mean and of unit length, so the dot product of two is their correlation."""
    stream_time: float


def observe_face(
    frame: Frame, detection: Detection, features: Features, parameters: QualityParameters
) -> FaceObservation | None:
    """Return None if the face is rejected."""
    if detection.score < parameters.min_detector_score:
        return None  # before the patch is cropped, which costs more than the rest
    if _is_truncated(detection, frame.bounds, parameters):
        return None
    patch = _crop_patch(frame, detection.box)
    quality = _assess_patch(patch, detection, features, parameters)
    if quality.rejection_reason:
        return None
    return FaceObservation(
        detection, quality.score, _describe_patch(patch), frame.timestamp.stream_time
    )


def assess_quality(
    face: Face, features: Features, parameters: QualityParameters = DEFAULT_QUALITY_PARAMETERS
) -> Quality:
    return _assess_patch(_crop_patch(ImageFrame(face.image), face.box), face, features, parameters)


def correlate_patches(before: Frame, after: Frame, box: Box) -> float:
    """Return the correlation of two frames inside `box`, from -1 to 1."""
    first, second = (_describe_patch(_crop_patch(frame, box)) for frame in (before, after))
    return float(first @ second)


def _assess_patch(
    patch: Image, face: Face | Detection, features: Features, parameters: QualityParameters
) -> Quality:
    if face.box.width < features.smallest_face:
        return Quality(rejection_reason=RejectionReason.TOO_SMALL)
    yaw_ratio = 0.0 if face.landmarks is None else _compute_yaw_ratio(face.landmarks)
    if yaw_ratio > parameters.max_yaw_ratio:
        return Quality(rejection_reason=RejectionReason.EXCESSIVE_YAW)
    if face.score < parameters.min_detector_score:
        return Quality(rejection_reason=RejectionReason.LOW_SCORE)
    sharpness = _compute_sharpness(patch)
    if sharpness < parameters.min_sharpness:
        return Quality(rejection_reason=RejectionReason.BLURRED)
    size_factor = min(1.0, face.box.width / parameters.full_score_width_pixels)
    sharpness_factor = min(1.0, sharpness / parameters.full_score_sharpness) ** 0.5
    pose_factor = 1 - parameters.yaw_penalty * yaw_ratio
    return Quality(face.score * size_factor * sharpness_factor * pose_factor)


def _is_truncated(detection: Detection, bounds: Rect, parameters: QualityParameters) -> bool:
    landmarks = detection.landmarks
    points = np.array([detection.box.centre]) if landmarks is None else landmarks
    margin = parameters.min_border_distance * detection.box.width
    return bool((points < margin).any() or (points + margin > (bounds.right, bounds.bottom)).any())


def _crop_patch(frame: Frame, box: Box) -> Image:
    rect = make_square(box, PATCH_SCALE)
    patch = frame.crop_image(rect, PATCH_SIDE_PIXELS / rect.width)
    return np.asarray(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY))


def _describe_patch(patch: Image) -> Vector:
    pixels = cv2.pyrDown(patch).astype(np.float32).ravel()
    pixels -= pixels.mean()
    return np.asarray(pixels / (np.linalg.norm(pixels) + 1e-6))


def _compute_yaw_ratio(landmarks: Matrix) -> float:
    left_eye, right_eye, nose, left_mouth, right_mouth = landmarks
    eye_axis = right_eye - left_eye
    centre = (left_eye + right_eye + left_mouth + right_mouth) / 4
    return abs(float((nose - centre) @ eye_axis)) / max(float(eye_axis @ eye_axis), 1e-6)


def _compute_sharpness(patch: Image) -> float:
    """It is relative to the contrast, so that dim light is not taken for blur."""
    laplacian = cv2.Laplacian(patch, cv2.CV_32F)[1:-1, 1:-1]  # the mirrored border adds edges
    return float(cv2.meanStdDev(laplacian)[1].item() / (cv2.meanStdDev(patch)[1].item() + 1))
