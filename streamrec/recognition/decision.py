"""The decision policy, which is the only writer of identities."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from streamrec.recognition.feedback import IdentityStatus
from streamrec.recognition.gallery_index import Candidate
from streamrec.recognition.matcher import Match, MatchLevel
from streamrec.recognition.track_snapshot import SampledTrack
from streamrec.tracking.tracker import Track, TrackId, TrackState
from streamrec.wire.events import Outcome

_OUTCOMES: dict[IdentityStatus, Outcome] = {
    IdentityStatus.UNDECIDED: "unclear",
    IdentityStatus.UNKNOWN: "unknown",
    IdentityStatus.IDENTIFIED: "identified",
}


@dataclass(frozen=True)
class DecisionParameters:
    """Evidence is the time for which a face was usable, weighted by its squared quality score."""

    unknown_sample_count: int = 3
    unknown_evidence_seconds: float = 0.55
    plausible_unknown_evidence_seconds: float = 2.0
    """Replaces `unknown_evidence_seconds` while a candidate is plausible."""
    final_unknown_sample_count: int = 2
    final_unknown_evidence_seconds: float = 0.12
    """The `final_` minimums apply to a track that ends with no plausible candidate."""
    takeover_distance_ratio: float = 0.9
    """A track takes a name from a concurrent one below this fraction of that one's distance."""


@dataclass(frozen=True)
class IdentityState:
    status: IdentityStatus = IdentityStatus.UNDECIDED
    person: Candidate | None = None
    """Set exactly while the status is IDENTIFIED."""

    @property
    def outcome(self) -> Outcome:
        return _OUTCOMES[self.status]


class RetractionReason(StrEnum):
    """The values are published."""

    NO_MATCH = "the face no longer matches"
    BETTER_MATCH = "another face matches better"
    RENAMED = "the person was renamed"
    FORGOTTEN = "the person was forgotten"


@dataclass(frozen=True)
class Identify:
    track: Track
    person: Candidate
    match: Match


@dataclass(frozen=True)
class ReportUnknown:
    track: Track
    sample_count: int


@dataclass(frozen=True)
class Retract:
    track: Track
    reason: RetractionReason
    person: Candidate | None
    """None for a forgotten person, whose name must not be published again."""


@dataclass(frozen=True)
class EndTrack:
    """Its person has been identified on a later track."""

    track: Track


type Decision = Identify | ReportUnknown | Retract | EndTrack

_UNDECIDED = IdentityState()


class DecisionPolicy:
    def __init__(self, parameters: DecisionParameters) -> None:
        self._parameters = parameters
        self._states: dict[TrackId, IdentityState] = {}
        """Undecided tracks have no entry."""

    @property
    def decided_ids(self) -> Container[TrackId]:
        return self._states.keys()

    def get_state(self, track_id: TrackId) -> IdentityState:
        return self._states.get(track_id, _UNDECIDED)

    def remove_track(self, track_id: TrackId) -> None:
        self._states.pop(track_id, None)

    def review_name(self, track: Track, names: Mapping[int, str]) -> list[Decision]:
        """Retract a name that is no longer in `names`, the gallery's names by person id."""
        person = self.get_state(track.id).person
        if person is None or names.get(person.person_id) == person.name:
            return []
        is_enrolled = person.person_id in names
        reason = RetractionReason.RENAMED if is_enrolled else RetractionReason.FORGOTTEN
        return [self._retract_name(track, reason)]

    def review_match(self, track: Track, match: Match) -> list[Decision]:
        """Retract a name unless its person is still the nearest, and plausible."""
        person = self.get_state(track.id).person
        if person is None or match.get_level(person.person_id) >= MatchLevel.PLAUSIBLE:
            return []
        return [self._retract_name(track, RetractionReason.NO_MATCH)]

    def decide_tracks(
        self, tracks: Sequence[SampledTrack], matches: Mapping[TrackId, Match]
    ) -> list[Decision]:
        """Identify the active tracks that have no name, or report them as unknown."""
        parameters = self._parameters
        unnamed = [
            sampled
            for sampled in tracks
            if sampled.track.state is TrackState.ACTIVE
            and sampled.track.id in matches
            and not sampled.probe.outliers
            and not self.get_state(sampled.track.id).person
        ]
        decisions: list[Decision] = []
        # The nearest first, as a person can be only one of the faces.
        for sampled in sorted(unnamed, key=lambda sampled: matches[sampled.track.id].distance):
            match = matches[sampled.track.id]
            if not match.accepted:
                min_evidence_seconds = (
                    parameters.plausible_unknown_evidence_seconds
                    if match.level >= MatchLevel.PLAUSIBLE
                    else parameters.unknown_evidence_seconds
                )
                decisions += self._report_unknown(
                    sampled, parameters.unknown_sample_count, min_evidence_seconds
                )
            elif not sampled.sampling.needs_verification:
                decisions += self._identify_track(sampled.track, match.accepted, tracks, matches)
        return decisions

    def conclude_track(
        self, sampled: SampledTrack, match: Match | None, names: Mapping[int, str]
    ) -> list[Decision]:
        """Make the last decision on an ended track. It needs less evidence, as no more can come."""
        parameters, person = self._parameters, self.get_state(sampled.track.id).person
        if person and person.person_id not in names:
            return [self._retract_name(sampled.track, RetractionReason.FORGOTTEN)]
        if match and match.level is MatchLevel.NONE:
            return self._report_unknown(
                sampled,
                parameters.final_unknown_sample_count,
                parameters.final_unknown_evidence_seconds,
            )
        return []

    def _identify_track(
        self,
        track: Track,
        person: Candidate,
        tracks: Sequence[SampledTrack],
        matches: Mapping[TrackId, Match],
    ) -> list[Decision]:
        decisions: list[Decision] = []
        for competitor, _, _ in tracks:
            held = self.get_state(competitor.id).person
            if held is None or held.person_id != person.person_id:
                continue
            competing_distance = min(held.distance, matches[competitor.id].distance)
            if competitor.motion.last_seen < track.motion.first_seen:  # never visible together
                decisions.append(EndTrack(competitor))
            elif person.distance < self._parameters.takeover_distance_ratio * competing_distance:
                decisions.append(self._retract_name(competitor, RetractionReason.BETTER_MATCH))
            else:
                return decisions
        self._states[track.id] = IdentityState(IdentityStatus.IDENTIFIED, person)
        return [*decisions, Identify(track, person, matches[track.id])]

    def _report_unknown(
        self, sampled: SampledTrack, min_sample_count: int, min_evidence_seconds: float
    ) -> list[Decision]:
        track, sample_count = sampled.track, len(sampled.probe.samples)
        if (
            self.get_state(track.id).status is not IdentityStatus.UNDECIDED
            or sample_count < min_sample_count
            or sampled.sampling.evidence_seconds < min_evidence_seconds
        ):
            return []
        self._states[track.id] = IdentityState(IdentityStatus.UNKNOWN)
        return [ReportUnknown(track, sample_count)]

    def _retract_name(self, track: Track, reason: RetractionReason) -> Retract:
        person = self._states.pop(track.id).person
        return Retract(track, reason, None if reason is RetractionReason.FORGOTTEN else person)
