"""Chooses the faces that are embedded, which is the most expensive step for each face."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from streamrec.api import Face, Vector
from streamrec.detection.detections import MAX_CROP_FACE_PIXELS
from streamrec.detection.quality import FaceObservation
from streamrec.recognition.feedback import IdentityStatus, RecognitionFeedback
from streamrec.recognition.probe_set import ProbeSet, Sample
from streamrec.tracking.tracker import TrackId


@dataclass(frozen=True)
class EmbeddingParameters:
    """Intervals are between two samples of a track. A change is 1 - the patches' correlation."""

    max_samples_per_frame: int = 4
    """Bounds the latency in a crowd. It rises to half of the usable faces, if that is more."""

    undecided_interval_seconds: float = 0.25
    unknown_interval_seconds: float = 1.0
    identified_interval_seconds: float = 0.75
    """A wrong name must be retracted within 1.5 s."""
    outlier_interval_seconds: float = 0.15
    """For an identified track with outliers: time for an occluding hand to pass."""
    far_interval_seconds: float = 3.0
    far_unverified_interval_seconds: float = 1.3
    far_incomplete_interval_seconds: float = 0.35
    """The `far_` intervals apply while no candidate is plausible, as similar samples add little."""
    unchanged_interval_seconds: float = 5.0
    unchanged_correlation: float = 0.95
    """Above it, a decided track's patch equals its last sample's: `unchanged_interval_seconds`."""

    urgent_quality_ratio: float = 1.35
    """A face that is this much better than the probe set's best is sampled at once."""
    urgent_width_ratio: float = 1.5
    """A face that is this much wider than the last sample is sampled at once, for its detail."""
    best_so_far_ratio: float = 1.1

    discontinuity_gap_seconds: float = 0.15
    """A face that was missed for longer may be another person's."""
    discontinuity_change_ratio: float = 5
    """A change of this multiple of the mean is a discontinuity, within the min_ and max_ bounds."""
    min_discontinuity_change: float = 0.08
    max_discontinuity_change: float = 0.35
    initial_mean_change: float = 0.05
    mean_change_gain: float = 0.3

    max_evidence_step_seconds: float = 0.25
    """The longest time that one observation counts for."""


@dataclass(frozen=True)
class SamplingState:
    mean_change: float
    evidence_seconds: float = 0.0
    """The time for which the face was usable, weighted by its squared quality score."""
    needs_verification: bool = False
    """There has been a discontinuity since the last sample."""
    last_observation: FaceObservation | None = None
    last_sampled: FaceObservation | None = None
    max_sampled_width: float = 0.0
    max_sampled_quality_score: float = 0.0


class EmbeddingScheduler:
    def __init__(self, parameters: EmbeddingParameters) -> None:
        self._parameters = parameters
        self._initial_state = SamplingState(parameters.initial_mean_change)
        self._states: dict[TrackId, SamplingState] = {}

    def get_state(self, track_id: TrackId) -> SamplingState:
        return self._states.get(track_id, self._initial_state)

    def remove_track(self, track_id: TrackId) -> None:
        self._states.pop(track_id, None)

    def record_gap(self, track_id: TrackId, missed_seconds: float) -> None:
        if missed_seconds > self._parameters.discontinuity_gap_seconds:
            self.require_verification(track_id)

    def require_verification(self, track_id: TrackId) -> None:
        self._states[track_id] = replace(self.get_state(track_id), needs_verification=True)

    def record_observation(self, track_id: TrackId, observation: FaceObservation) -> None:
        parameters, state = self._parameters, self.get_state(track_id)
        previous = state.last_observation
        if previous is None:
            self._states[track_id] = replace(state, last_observation=observation)
            return
        step_seconds = min(
            observation.stream_time - previous.stream_time, parameters.max_evidence_step_seconds
        )
        change = 1 - float(observation.patch_descriptor @ previous.patch_descriptor)
        max_change = parameters.discontinuity_change_ratio * state.mean_change
        max_change = max(max_change, parameters.min_discontinuity_change)
        max_change = min(max_change, parameters.max_discontinuity_change)
        self._states[track_id] = replace(
            state,
            mean_change=state.mean_change
            + parameters.mean_change_gain * (change - state.mean_change),
            evidence_seconds=state.evidence_seconds + observation.quality_score**2 * step_seconds,
            needs_verification=state.needs_verification or change > max_change,
            last_observation=observation,
        )

    def compute_priority(
        self,
        track_id: TrackId,
        observation: FaceObservation,
        probe: ProbeSet,
        feedback: RecognitionFeedback,
    ) -> float:
        """Return the time since the last sample, in sample intervals. From 1, a sample is due."""
        parameters, state = self._parameters, self.get_state(track_id)
        interval_seconds = self._get_interval_seconds(state, probe, feedback)
        sampled = state.last_sampled
        if sampled is None or interval_seconds == 0:
            return math.inf
        if observation.quality_score > parameters.urgent_quality_ratio * probe.best_quality_score:
            return math.inf
        is_routine = feedback.status is not IdentityStatus.UNDECIDED and probe.is_complete
        sampled_width = sampled.detection.box.width
        has_grown = observation.detection.box.width > parameters.urgent_width_ratio * sampled_width
        if has_grown and not (is_routine and sampled_width >= MAX_CROP_FACE_PIXELS):
            return math.inf
        if is_routine and not state.needs_verification:
            correlation = observation.patch_descriptor @ sampled.patch_descriptor
            if correlation > parameters.unchanged_correlation:
                interval_seconds = parameters.unchanged_interval_seconds
        return (observation.stream_time - sampled.stream_time) / interval_seconds

    def select_tracks(self, priorities: Mapping[TrackId, float]) -> list[TrackId]:
        """Return the due tracks that fit one frame's budget, in descending order of priority."""
        due_ids = [track_id for track_id, priority in priorities.items() if priority >= 1]
        max_count = max(self._parameters.max_samples_per_frame, math.ceil(len(priorities) / 2))
        return sorted(due_ids, key=lambda track_id: -priorities[track_id])[:max_count]

    def create_sample(
        self, track_id: TrackId, observation: FaceObservation, face: Face, vector: Vector
    ) -> Sample:
        """Record that `observation` was embedded as `vector`, and return it as a sample."""
        state, ratio = self.get_state(track_id), self._parameters.best_so_far_ratio
        width, quality_score = observation.detection.box.width, observation.quality_score
        self._states[track_id] = replace(
            state,
            needs_verification=False,
            last_sampled=observation,
            max_sampled_width=max(width, state.max_sampled_width),
            max_sampled_quality_score=max(quality_score, state.max_sampled_quality_score),
        )
        return Sample(
            face,
            vector,
            quality_score,
            observation.stream_time,
            follows_discontinuity=state.needs_verification,
            is_best_so_far=width > ratio * state.max_sampled_width
            or quality_score > ratio * state.max_sampled_quality_score,
        )

    def _get_interval_seconds(
        self, state: SamplingState, probe: ProbeSet, feedback: RecognitionFeedback
    ) -> float:
        parameters = self._parameters
        if feedback.status is IdentityStatus.IDENTIFIED:
            if probe.outliers:
                return parameters.outlier_interval_seconds
            return 0 if state.needs_verification else parameters.identified_interval_seconds
        if feedback.is_far_from_gallery:
            if not probe.is_complete:
                return parameters.far_incomplete_interval_seconds
            if state.needs_verification:
                return parameters.far_unverified_interval_seconds
            return parameters.far_interval_seconds
        if not probe.is_complete or state.needs_verification:
            return 0
        if feedback.status is IdentityStatus.UNKNOWN:
            return parameters.unknown_interval_seconds
        return parameters.undecided_interval_seconds
