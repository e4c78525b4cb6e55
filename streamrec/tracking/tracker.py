"""The tracker, which is the only writer of tracks. docs/architecture.md shows their states."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from streamrec.api import Box
from streamrec.detection.detections import Detection
from streamrec.imaging.geometry import compute_overlap
from streamrec.tracking.motion_model import MotionModel, assign_boxes
from streamrec.tracking.parameters import TrackerParameters

type TrackId = str


class TrackState(Enum):
    TENTATIVE = auto()
    """Not confirmed yet, so it has no events."""
    ACTIVE = auto()
    """Detected in the latest frame."""
    LOST = auto()
    """Missed. A detection near its prediction, or a merge, makes it active again."""
    REPLACED = auto()
    """Another track has its position, so only a merge makes it active again."""
    ENDED = auto()


@dataclass(frozen=True)
class Track:
    id: TrackId
    motion: MotionModel
    zone: str | None
    state: TrackState = TrackState.TENTATIVE
    start_time: float | None = None
    """In seconds of the stream. It is set on confirmation."""

    @property
    def is_confirmed(self) -> bool:
        return self.start_time is not None

    @property
    def is_visible(self) -> bool:
        return self.motion.first_missed is None


class TrackUpdate(NamedTuple):
    """A track's detection in the latest frame."""

    detection: Detection
    missed_seconds: float = 0.0
    """For how long the track had been missed before it."""


class FaceTracker:
    def __init__(self, parameters: TrackerParameters) -> None:
        self._parameters = parameters
        self._tracks: dict[TrackId, Track] = {}
        self._ended_tracks: list[Track] = []

    @property
    def tracks(self) -> list[Track]:
        """Those that have not ended, in order of creation."""
        return list(self._tracks.values())

    def get_track(self, track_id: TrackId) -> Track:
        return self._tracks[track_id]

    def predict_boxes(self, now: float) -> list[Box]:
        """Return the boxes around which the detector should run."""
        return [
            track.motion.predict_box(now)
            for track in self.tracks
            if track.motion.get_missed_seconds(now) < self._parameters.roi_timeout_seconds
        ]

    def update_tracks(
        self, detections: Sequence[Detection], now: float
    ) -> dict[TrackId, TrackUpdate]:
        """Assign one frame's detections to tracks, and start tracks from the rest."""
        assignable = [track for track in self.tracks if track.state is not TrackState.REPLACED]
        assignment = assign_boxes(
            [track.motion for track in assignable],
            [detection.box for detection in detections],
            now,
            self._parameters.unassigned_cost,
        )
        updates = {}
        for row, track in enumerate(assignable):
            if row in assignment:
                updates[track.id] = self._record_detection(track, detections[assignment[row]], now)
            else:
                self._record_miss(track, now)
        for column, detection in enumerate(detections):
            is_new = column not in assignment.values()
            if is_new and detection.score >= self._parameters.min_start_score:
                motion = MotionModel(self._parameters, detection.box, now, now)
                updates[self._start_track(motion, detection.zone)] = TrackUpdate(detection)
        return updates

    def can_confirm(self, track_id: TrackId, detector_score: float, weight: float) -> bool:
        """`weight` is what each detection counts for: the best quality score of the face."""
        parameters, track = self._parameters, self._tracks.get(track_id)
        if track is None or track.state is not TrackState.TENTATIVE:
            return False
        total_weight = track.motion.detection_count * max(weight, parameters.min_detection_weight)
        return (
            detector_score >= parameters.min_confirmation_score
            and total_weight >= parameters.confirmation_weight
        )

    def confirm_track(self, track_id: TrackId, start_time: float) -> None:
        """Tracks that vanished at its position just before it appeared are replaced by it."""
        track = self._tracks[track_id]
        self._store_track(replace(track, state=TrackState.ACTIVE, start_time=start_time))
        for other in self.tracks:
            if not self._is_replaced_by(other, track):
                continue
            if other.is_confirmed:
                self._store_track(replace(other, state=TrackState.REPLACED))
            else:
                self.end_track(other.id)

    def split_track(self, track_id: TrackId, last_seen: float, now: float) -> TrackId:
        """Give a confirmed track's motion to a new track, whose id is returned.

        `last_seen` is when the old track last showed its own person.
        """
        track = self._tracks[track_id]
        motion = MotionModel(self._parameters, track.motion.box, last_seen, last_seen)
        self._store_track(replace(track, motion=motion.add_miss(now), state=TrackState.REPLACED))
        return self._start_track(track.motion, track.zone)

    def merge_tracks(self, lost_id: TrackId, tentative_id: TrackId) -> None:
        """Continue a lost or replaced track with the motion of a tentative one, which ends."""
        tentative, lost = self._tracks[tentative_id], self._tracks[lost_id]
        self._store_track(
            replace(lost, motion=tentative.motion, zone=tentative.zone, state=TrackState.ACTIVE)
        )
        self.end_track(tentative_id)

    def end_track(self, track_id: TrackId) -> None:
        if track := self._tracks.pop(track_id, None):
            self._ended_tracks.append(replace(track, state=TrackState.ENDED))

    def remove_ended_tracks(self, now: float) -> list[Track]:
        """End the tracks that have timed out, and return all that ended since the last call."""
        for track in self.tracks:
            if track.motion.get_missed_seconds(now) > self._get_timeout_seconds(track):
                self.end_track(track.id)
        ended, self._ended_tracks = self._ended_tracks, []
        return ended

    def _record_detection(self, track: Track, detection: Detection, now: float) -> TrackUpdate:
        motion = track.motion.add_detection(detection.box, now)
        state = TrackState.ACTIVE if track.is_confirmed else TrackState.TENTATIVE
        self._store_track(replace(track, motion=motion, zone=detection.zone, state=state))
        return TrackUpdate(detection, track.motion.get_missed_seconds(now))

    def _record_miss(self, track: Track, now: float) -> None:
        state = TrackState.LOST if track.is_confirmed else TrackState.TENTATIVE
        self._store_track(replace(track, motion=track.motion.add_miss(now), state=state))

    def _is_replaced_by(self, track: Track, successor: Track) -> bool:
        parameters = self._parameters
        gap_seconds = successor.motion.first_seen - track.motion.last_seen
        overlap = compute_overlap(track.motion.box, successor.motion.box)
        return (
            0 < gap_seconds < parameters.max_replacement_gap_seconds
            and overlap > parameters.min_replacement_overlap
        )

    def _get_timeout_seconds(self, track: Track) -> float:
        if track.state is TrackState.LOST:
            return self._parameters.lost_timeout_seconds
        return self._parameters.short_timeout_seconds

    def _start_track(self, motion: MotionModel, zone: str | None) -> TrackId:
        track = Track(secrets.token_hex(6), motion, zone)
        self._store_track(track)
        return track.id

    def _store_track(self, track: Track) -> None:
        self._tracks[track.id] = track
