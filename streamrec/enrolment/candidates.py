"""Finds the face candidates of one photo or video: one for each person in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from streamrec.api import Box, Detector, Face, Features, Image, Vector
from streamrec.detection.detections import Detection, crop_face
from streamrec.detection.photos import compute_prominence, detect_photo_faces
from streamrec.detection.quality import assess_quality
from streamrec.enrolment.crops import create_sample
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.imaging.frame import Frame, ImageFrame
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.registry import Plugins
from streamrec.store.gallery_records import NewSample

MIN_NORM = 1e-12  # avoids a division by zero


@dataclass(frozen=True, eq=False)
class FaceCandidate:
    """One person in one photo or video. It may be a bystander, so it is never stored."""

    prominence: float
    """Comparable only between the candidates of one file."""
    vector: Vector | None = None
    """The feature vector, of unit length. None if the face is unusable."""
    create_samples: Callable[[], tuple[NewSample, ...]] = tuple
    """Lazy, because at most one candidate per file is enrolled."""
    rejection_reason: str | None = None
    """Completes "the face is ...". With a `vector`, a match in another file overrides it."""


def compute_unit_mean(vectors: Sequence[Vector]) -> Vector:
    mean: Vector = np.mean(vectors, axis=0)
    return mean / max(float(np.linalg.norm(mean)), MIN_NORM)


def find_photo_candidates(
    image: Image,
    plugins: Plugins,
    source_digest: str,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> list[FaceCandidate]:
    frame, detections = _detect_upright_faces(plugins.detector, image, parameters)

    def create_candidate(detection: Detection) -> FaceCandidate:
        face = crop_face(frame, detection)
        prominence = compute_prominence(detection, frame.bounds)
        reason = assess_quality(face, plugins.features).rejection_reason
        # Without landmarks the pose is not assessed. A face that fails only on pose gets a vector.
        without_pose = replace(face, landmarks=None)
        if reason and assess_quality(without_pose, plugins.features).rejection_reason:
            return FaceCandidate(prominence, rejection_reason=reason)
        bystander_boxes = [
            _map_box_to_crop(other.box, detection, face)
            for other in detections
            if other is not detection
        ]
        sample = create_sample(face, plugins, source_digest, bystander_boxes, parameters)
        vector = compute_unit_mean([sample.vector])
        return FaceCandidate(prominence, vector, lambda: (sample,), reason)

    return [create_candidate(detection) for detection in detections]


def find_video_candidates(
    tracks: Sequence[TrackSnapshot],
    plugins: Plugins,
    source_digest: str,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> list[FaceCandidate]:
    def compute_track_prominence(track: TrackSnapshot) -> float:
        duration_seconds = track.last_seen - track.first_seen
        return (duration_seconds + parameters.track_duration_offset_seconds) * track.box.width

    def create_samples(group: Sequence[TrackSnapshot]) -> tuple[NewSample, ...]:
        faces = [sample.face for track in group for sample in track.samples]
        sample_count = min(len(faces), parameters.max_samples_per_video)
        return tuple(
            create_sample(faces[int(index)], plugins, source_digest, parameters=parameters)
            for index in np.linspace(0, len(faces) - 1, sample_count).round()
        )

    usable_tracks = [track for track in tracks if track.samples]
    usable_tracks.sort(key=compute_track_prominence, reverse=True)
    return [
        FaceCandidate(
            prominence=sum(map(compute_track_prominence, group)),
            vector=_compute_mean_vector(group),
            create_samples=partial(create_samples, group),
        )
        for group in _group_tracks_by_person(usable_tracks, plugins.features)
    ]


def _detect_upright_faces(
    detector: Detector, image: Image, parameters: EnrolmentParameters
) -> tuple[Frame, list[Detection]]:
    """Detect faces, after correcting a rotation by 90, 180 or 270 degrees that no EXIF declares.

    A detector with landmarks finds a rotated face with a low score, and its features match nobody.
    A detector without landmarks finds none, and rotations would only add false positives.
    """
    frame = ImageFrame(image)
    detections = detect_photo_faces(detector, frame)
    score = _find_max_score(detections)
    if score >= parameters.min_upright_score or not detector.gives_landmarks:
        return frame, detections
    scale = min(1.0, parameters.rotation_trial_side_pixels / max(image.shape))
    trial_image = frame.crop_image(frame.bounds, scale)
    scores_by_turns = {
        turns: _find_max_score(detect_photo_faces(detector, _rotate_image(trial_image, turns)))
        for turns in (1, 2, 3)
    }
    best_turns = max(scores_by_turns, key=scores_by_turns.__getitem__)
    min_score = max(parameters.min_upright_score, score + parameters.min_rotation_score_gain)
    if scores_by_turns[best_turns] < min_score:
        return frame, detections
    frame = _rotate_image(image, best_turns)
    return frame, detect_photo_faces(detector, frame)


def _find_max_score(detections: Sequence[Detection]) -> float:
    return max((detection.score for detection in detections), default=0.0)


def _rotate_image(image: Image, quarter_turns: int) -> ImageFrame:
    return ImageFrame(np.ascontiguousarray(np.rot90(image, quarter_turns)))


def _map_box_to_crop(box: Box, detection: Detection, face: Face) -> Box:
    """Convert `box` from the photo's pixels to those of `face`, the crop of `detection`."""
    scale = face.box.width / detection.box.width
    x = face.box.x + (box.x - detection.box.x) * scale
    y = face.box.y + (box.y - detection.box.y) * scale
    return Box(x, y, box.width * scale, box.height * scale)


def _compute_mean_vector(tracks: Sequence[TrackSnapshot]) -> Vector:
    return compute_unit_mean([sample.vector for track in tracks for sample in track.samples])


def _group_tracks_by_person(
    tracks: Sequence[TrackSnapshot], features: Features
) -> list[list[TrackSnapshot]]:
    """Add each track to the first group whose first track it matches, or start a new group.

    A person who turns away or leaves the frame has several tracks, which never overlap in time.
    """
    groups: list[tuple[Vector, list[TrackSnapshot]]] = []
    for track in tracks:
        vector = _compute_mean_vector([track])
        for group_vector, group in groups:
            is_same_person = vector @ group_vector >= features.same_person
            if is_same_person and not _has_time_overlap(track, group):
                group.append(track)
                break
        else:
            groups.append((vector, [track]))
    return [group for _, group in groups]


def _has_time_overlap(track: TrackSnapshot, others: Sequence[TrackSnapshot]) -> bool:
    return any(
        min(track.last_seen, other.last_seen) > max(track.first_seen, other.first_seen)
        for other in others
    )
