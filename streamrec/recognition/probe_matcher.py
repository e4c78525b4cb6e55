"""Keeps each track's match up to date with its probe set and with the gallery."""

from typing import NamedTuple

from streamrec.recognition.matcher import Match, Matcher, MatchLevel
from streamrec.recognition.probe_set import Sample, stack_vectors
from streamrec.tracking.tracker import TrackId


class ProbeMatch(NamedTuple):
    match: Match
    samples: tuple[Sample, ...]
    """Those that were matched. The probe set should keep no others."""
    gallery_version: int


class ProbeMatcher:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._results: dict[TrackId, ProbeMatch] = {}

    def get_match(self, track_id: TrackId) -> Match | None:
        result = self._results.get(track_id)
        return result.match if result else None

    def get_matches(self) -> dict[TrackId, Match]:
        return {track_id: result.match for track_id, result in self._results.items()}

    def update_match(
        self, track_id: TrackId, samples: tuple[Sample, ...], is_identified: bool
    ) -> ProbeMatch:
        """Match `samples`, unless neither they nor the gallery have changed."""
        version, result = self._matcher.index.version, self._results.get(track_id)
        if result and result.samples == samples and result.gallery_version == version:
            return result
        match = self._matcher.match_samples(stack_vectors(samples))
        # Poor early samples must not outvote a better one. Such samples are rare, so this second
        # test gives an impostor few more chances.
        has_improved = len(samples) > 1 and samples[-1].is_best_so_far
        if has_improved and not is_identified and match.level < MatchLevel.WITHIN_THRESHOLD:
            latest_match = self._matcher.match_samples(stack_vectors(samples[-1:]))
            if latest_match.level >= MatchLevel.WITHIN_THRESHOLD:
                match, samples = latest_match, samples[-1:]
        result = self._results[track_id] = ProbeMatch(match, samples, version)
        return result

    def compute_level(self, person_id: int, samples: tuple[Sample, ...]) -> MatchLevel:
        """Return how well `samples` alone match one person."""
        return self._matcher.match_samples(stack_vectors(samples)).get_level(person_id)

    def remove_track(self, track_id: TrackId) -> None:
        self._results.pop(track_id, None)
