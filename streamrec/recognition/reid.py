"""Re-identification: keeps one person in each track. It returns commands, and has no state."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from streamrec.api import Features
from streamrec.recognition.feedback import NO_FEEDBACK, IdentityStatus, RecognitionFeedback
from streamrec.recognition.matcher import MatchLevel
from streamrec.recognition.probe_set import ProbeSet, Sample
from streamrec.recognition.track_snapshot import SampledTrack
from streamrec.tracking.tracker import TrackId, TrackState


@dataclass(frozen=True)
class ReidParameters:
    split_outlier_count: int = 3
    """This many consecutive outliers show another person."""
    keeps_undecided_tracks: bool = False
    """Whether a confirmed track with no decision is split like the others, and not restarted."""


@dataclass(frozen=True)
class UpdateProbe:
    track_id: TrackId
    probe: ProbeSet


@dataclass(frozen=True)
class RestartTrack:
    """The track has moved to another person before any decision, so its samples are replaced."""

    track_id: TrackId
    probe: ProbeSet


@dataclass(frozen=True)
class SplitTrack:
    """The track has moved to another person, who gets a new track."""

    track_id: TrackId
    probe: ProbeSet
    successor_probe: ProbeSet


@dataclass(frozen=True)
class MergeTracks:
    """A tentative track shows the person of a lost or replaced one, which continues instead."""

    lost_id: TrackId
    tentative_id: TrackId


type ReidCommand = UpdateProbe | RestartTrack | SplitTrack | MergeTracks


class AppearanceVerifier:
    def __init__(self, features: Features, parameters: ReidParameters) -> None:
        self._parameters = parameters
        # The cosine that a sample needs with a probe set. Samples of one visit are more alike than
        # a person's samples in general, and so are two people before one camera.
        self._min_cosine_new_probe = features.same_face
        self._min_cosine_full_probe = (features.same_face + features.same_person) / 2
        self._min_cosine_identified = (features.same_face + features.same_view) / 2
        self._min_cosine_unverified = (features.same_person + features.same_view) / 2
        self._min_cosine_merge = features.same_person

    def assign_sample(
        self, sampled: SampledTrack, sample: Sample, feedback: RecognitionFeedback
    ) -> ReidCommand:
        """Decide whether a new sample joins the probe set, is an outlier, or is another person."""
        track, probe = sampled.track, sampled.probe
        if self._is_inlier(probe, sample, feedback):
            return UpdateProbe(track.id, probe.add_samples([sample]))
        outliers = (*probe.outliers, sample)
        if len(outliers) < self._parameters.split_outlier_count:
            return UpdateProbe(track.id, replace(probe, outliers=outliers))
        if _is_same_identity(outliers, feedback):
            return UpdateProbe(track.id, probe.add_samples(outliers))
        successor_probe = replace(probe, samples=()).add_samples(outliers)
        is_decided = feedback.status is not IdentityStatus.UNDECIDED
        if is_decided or (self._parameters.keeps_undecided_tracks and track.is_confirmed):
            return SplitTrack(track.id, replace(probe, outliers=()), successor_probe)
        return RestartTrack(track.id, successor_probe)

    def find_merges(
        self, tracks: Sequence[SampledTrack], feedback: Mapping[TrackId, RecognitionFeedback]
    ) -> Iterator[MergeTracks]:
        """Pair each visible tentative track with the most similar missing one, if any is near."""
        lost_probes = {
            track.id: probe
            for track, probe, _ in tracks
            if track.state in (TrackState.LOST, TrackState.REPLACED) and probe.samples
        }
        for track, probe, _ in tracks:
            if not (track.state is TrackState.TENTATIVE and track.is_visible and probe.samples):
                continue
            sample = replace(probe.samples[-1], follows_discontinuity=True)
            cosines = {
                lost_id: cosine
                for lost_id, lost_probe in lost_probes.items()
                if (cosine := lost_probe.compute_similarity(sample.vector))
                >= self._min_cosine_merge
                and self._is_inlier(lost_probe, sample, feedback.get(lost_id, NO_FEEDBACK))
            }
            if cosines:
                lost_id = max(cosines, key=cosines.__getitem__)
                del lost_probes[lost_id]
                yield MergeTracks(lost_id, track.id)

    def _is_inlier(self, probe: ProbeSet, sample: Sample, feedback: RecognitionFeedback) -> bool:
        if not probe.samples:
            return True
        cosine = probe.compute_similarity(sample.vector)
        if feedback.verify_identity is None:
            is_full = probe.has_min_samples
            return cosine >= (
                self._min_cosine_full_probe if is_full else self._min_cosine_new_probe
            )
        if cosine < self._min_cosine_identified:
            return False
        if cosine >= self._min_cosine_unverified or not sample.follows_discontinuity:
            return True
        return feedback.verify_identity((sample,)) >= MatchLevel.WITHIN_THRESHOLD


def _is_same_identity(outliers: tuple[Sample, ...], feedback: RecognitionFeedback) -> bool:
    """Return whether the gallery attributes `outliers` to the track's person."""
    if feedback.verify_identity is None:
        return False
    # A face cannot turn into another one gradually, so a continuous change needs less evidence.
    has_discontinuity = any(sample.follows_discontinuity for sample in outliers)
    min_level = MatchLevel.ACCEPTED if has_discontinuity else MatchLevel.PLAUSIBLE
    return feedback.verify_identity(outliers) >= min_level
