"""Decides when a scene is idle, and describes it to the decode gate."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial

from streamrec.api import Box
from streamrec.detection.motion import MotionDetector
from streamrec.detection.quality import correlate_patches
from streamrec.imaging.frame import Frame
from streamrec.imaging.geometry import Rect
from streamrec.recognition.track_snapshot import SampledTrack
from streamrec.sources.activity import SceneActivity
from streamrec.tracking.tracker import TrackId, TrackState


@dataclass(frozen=True)
class IdleParameters:
    idle_after_seconds: float = 0.6
    """Without a change, and without a track that needs more frames."""
    max_evidence_seconds: float = 2.5
    """With this much evidence, an undecided track needs no more frames of an unchanged face."""
    min_face_correlation: float = 0.85
    """Below it, the patch of a tracked face has changed."""
    body_extent: tuple[float, float, float, float] = (-2.5, -1, 2.5, 4)
    """Left, top, right and bottom from a face's centre, in face sizes. Motion there is ignored."""


class IdleDetector:
    def __init__(self, motion_detector: MotionDetector, parameters: IdleParameters) -> None:
        self._motion_detector = motion_detector
        self._parameters = parameters
        self._last_changed_frame: Frame | None = None

    def update_activity(
        self,
        frame: Frame,
        tracks: Sequence[SampledTrack],
        decided_ids: Container[TrackId],
    ) -> SceneActivity:
        now = frame.timestamp.stream_time
        face_boxes = tuple(
            track.motion.box for track, _, _ in tracks if track.state is TrackState.ACTIVE
        )
        has_changed = partial(_has_changed, self._motion_detector, self._parameters, face_boxes)
        if (
            self._last_changed_frame is None
            or any(self._needs_frames(track, decided_ids, now) for track in tracks)
            or has_changed(self._last_changed_frame, frame)
        ):
            self._last_changed_frame = frame
        unchanged_seconds = now - self._last_changed_frame.timestamp.stream_time
        return SceneActivity(
            is_idle=unchanged_seconds >= self._parameters.idle_after_seconds,
            has_no_tracks=not tracks,
            has_changed=has_changed,
        )

    def _needs_frames(
        self, sampled: SampledTrack, decided_ids: Container[TrackId], now: float
    ) -> bool:
        """Return whether further frames could change the track, even if they show nothing new."""
        track, probe, sampling = sampled
        if not track.is_visible:
            return track.state is TrackState.REPLACED
        if sampling.last_observation is None or sampling.last_observation.stream_time != now:
            return False  # the face is not usable
        needs_evidence = sampling.evidence_seconds < self._parameters.max_evidence_seconds
        return not probe.is_complete or (track.id not in decided_ids and needs_evidence)


def _has_changed(
    motion_detector: MotionDetector,
    parameters: IdleParameters,
    face_boxes: tuple[Box, ...],
    before: Frame,
    after: Frame,
) -> bool:
    """The capture thread calls it, so it reads no state of the pipeline."""
    bodies = [_get_body_rect(box, parameters) for box in face_boxes]
    if motion_detector.find_motion_region(before.thumbnail, after, bodies):
        return True
    min_correlation = parameters.min_face_correlation
    return any(correlate_patches(before, after, box) < min_correlation for box in face_boxes)


def _get_body_rect(face_box: Box, parameters: IdleParameters) -> Rect:
    (x, y), (_, _, width, height) = face_box.centre, face_box
    left, top, right, bottom = parameters.body_extent
    edges = x + left * width, y + top * height, x + right * width, y + bottom * height
    return Rect(*map(round, edges))
