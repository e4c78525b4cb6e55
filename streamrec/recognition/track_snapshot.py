"""Immutable views of a track. They hold impostors' faces too, so they are never stored."""

from dataclasses import dataclass
from typing import NamedTuple

from streamrec.api import Box
from streamrec.recognition.embedding_scheduler import SamplingState
from streamrec.recognition.matcher import Match
from streamrec.recognition.probe_set import ProbeSet, Sample
from streamrec.tracking.tracker import Track
from streamrec.wire.events import Outcome


@dataclass(frozen=True)
class TrackSnapshot:
    """A confirmed track, for enrolment, evaluation, annotation and the console."""

    track_id: str
    box: Box
    zone: str | None
    is_visible: bool
    """Detected in the latest processed frame."""
    first_seen: float
    last_seen: float
    """Both in seconds of the stream."""
    outcome: Outcome
    name: str | None
    samples: tuple[Sample, ...]
    """The probe set, the oldest first."""
    match: Match | None
    is_disputed: bool = False
    """The latest samples are outliers, so the outcome may be about to change."""


class SampledTrack(NamedTuple):
    """What the tracker and the sampling stages know of a track."""

    track: Track
    probe: ProbeSet
    sampling: SamplingState

    def build_snapshot(
        self, outcome: Outcome = "unclear", name: str | None = None, match: Match | None = None
    ) -> TrackSnapshot:
        track = self.track
        assert track.start_time is not None, "only a confirmed track has a snapshot"
        return TrackSnapshot(
            track_id=track.id,
            box=track.motion.box,
            zone=track.zone,
            is_visible=track.is_visible,
            first_seen=track.start_time,
            last_seen=track.motion.last_seen,
            outcome=outcome,
            name=name,
            samples=self.probe.samples,
            match=match,
            is_disputed=bool(self.probe.outliers),
        )
