"""The TPIR and FPIR of the shipped thresholds, by the daemon's full decision rule."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy.corpus import (
    Corpus,
    build_sets,
    degrade_image,
    is_in_calibration_split,
    keep_image,
    simulate_infrared,
)
from streamrec.api import Labels, Matrix, Vector
from streamrec.evaluation.dataset import (
    LabelledSet,
    build_gallery_index,
    build_matcher,
    group_by_label,
)
from streamrec.evaluation.metrics import compute_rate_upper_bound
from streamrec.evaluation.scoring import repeat_short_probe
from streamrec.recognition.gallery_index import GalleryIndex
from streamrec.recognition.matcher import Matcher
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.registry import Plugins

TRACK_PREFIX_LENGTHS = (1, 3, 4, 6, 8, 12, 16)
MAX_IMPOSTOR_GALLERIES = 20
HEADINGS = ("Probes", "Enrolled", "TPIR", "Misidentified", "False positives", "FPIR at most")


@dataclass
class TrialCounts:
    genuine_count: int = 0
    true_positive_count: int = 0
    misidentified_count: int = 0
    impostor_count: int = 0
    false_positive_count: int = 0

    def format_cells(self) -> list[str]:
        genuine_cells = ["", ""]
        if self.genuine_count:
            tpir = self.true_positive_count / self.genuine_count
            genuine_cells = [f"{tpir:.0%} of {self.genuine_count:,}", str(self.misidentified_count)]
        return [
            *genuine_cells,
            f"{self.false_positive_count} of {self.impostor_count:,}",
            f"{compute_rate_upper_bound(self.false_positive_count, self.impostor_count):.2%}",
        ]


class ScoredPrefix(NamedTuple):
    samples: Matrix
    pool_distances: Vector


class TrackTrials:
    """Matches each track at several lengths. A name that is accepted at any length counts.

    Galleries are subsets of `pool`, so the distances are computed only once.
    """

    def __init__(
        self,
        plugins: Plugins,
        threshold_model: ThresholdModel,
        pool: list[LabelledSet],
        tracks: list[LabelledSet],
    ) -> None:
        self._plugins = plugins
        self._threshold_model = threshold_model
        self._pool = pool
        pool_index = build_gallery_index(plugins, pool)
        self._tracks = [(track.label, _score_prefixes(pool_index, track)) for track in tracks]

    def count_outcomes(self, gallery_size: int) -> TrialCounts:
        """Run the tracks against disjoint galleries, so that no pair is compared twice.

        An enrolled person's track is also an impostor trial, with their own sets masked out.
        """
        counts = TrialCounts()
        order = np.random.default_rng(gallery_size).permutation(len(self._pool))
        galleries = order[: len(order) // gallery_size * gallery_size].reshape(-1, gallery_size)
        for gallery_index, pool_indices in enumerate(galleries):
            gallery = [self._pool[index] for index in pool_indices]
            matcher = build_matcher(self._plugins, gallery, self._threshold_model)
            labels = np.array([enrolled.label for enrolled in gallery])
            for label, prefixes in self._tracks:
                is_same_person = labels == label
                if is_same_person.any():
                    names = _collect_accepted_names(matcher, prefixes, pool_indices)
                    counts.genuine_count += 1
                    counts.true_positive_count += label in names
                    counts.misidentified_count += bool(names - {label})
                if gallery_index < MAX_IMPOSTOR_GALLERIES and not is_same_person.all():
                    names = _collect_accepted_names(matcher, prefixes, pool_indices, is_same_person)
                    counts.impostor_count += 1
                    counts.false_positive_count += bool(names)
        return counts


def measure_rows(
    corpus: Corpus, plugins: Plugins, threshold_model: ThresholdModel
) -> Iterator[list[str]]:
    for name, pool, tracks, gallery_sizes in _load_experiments(corpus):
        trials = TrackTrials(plugins, threshold_model, pool, tracks)
        for gallery_size in gallery_sizes:
            yield [name, f"{gallery_size:,}", *trials.count_outcomes(gallery_size).format_cells()]


def _load_experiments(
    corpus: Corpus,
) -> Iterator[tuple[str, list[LabelledSet], list[LabelledSet], tuple[int, ...]]]:
    """Yield (name, pool of enrolled sets, tracks, gallery sizes)."""
    # People with 10 photos or more are enrolled from five, and all others from one.
    enrolled_counts = {
        label: 5 if len(samples) >= 10 else 1 for label, samples in corpus.load_lfw().items()
    }
    all_lfw = corpus.load_lfw(groups=("many", "few", "single"))
    lfw_pool = build_sets(
        {label: samples[: enrolled_counts.get(label, 1)] for label, samples in all_lfw.items()}
    )
    for name, transform, groups, gallery_sizes in [
        ("LFW", keep_image, ("many", "few"), (1, 10, 100, 1000)),
        ("LFW, degraded", degrade_image, ("many", "few"), (1, 10, 100, 1000)),
        ("LFW, infrared-like", simulate_infrared, ("many",), (1, 1000)),
    ]:
        probe_samples = {
            label: samples[enrolled_counts[label] :]
            for label, samples in corpus.load_lfw(transform, groups).items()
            if not is_in_calibration_split(label)
        }
        yield name, lfw_pool, build_sets(probe_samples), gallery_sizes
    yield "ChokePoint crowd", lfw_pool, corpus.load_crowd(), (1, 10, 100, 1000)

    orl = [person for person in build_sets(corpus.load_orl()) if len(person.samples) > 5]
    orl_tracks = [LabelledSet(person.label, person.samples[5:]) for person in orl]
    for name, photo_count in ("ORL, 5 photos", 5), ("ORL, 1 photo", 1):
        orl_pool = [LabelledSet(person.label, person.samples[:photo_count]) for person in orl]
        yield name, orl_pool, orl_tracks, (1, 5)
    yield "Pointing'04", _draw_pose_sets(corpus, 1)[::4], _draw_pose_sets(corpus, 2), (1, 5)
    clips_by_signer = group_by_label(corpus.load_signers()).values()
    first_clips = [clips[0] for clips in clips_by_signer]
    other_clips = [clip for clips in clips_by_signer for clip in clips[1:]]
    yield "Intel signers", first_clips, other_clips, (1, 5)


def _draw_pose_sets(corpus: Corpus, series: int) -> list[LabelledSet]:
    """Return four sets of 8 random poses for each person."""
    rng = np.random.default_rng(series)
    return [
        LabelledSet(person.label, rng.permutation(person.samples)[:8])
        for person in build_sets(corpus.load_pointing(series))
        for _ in range(4)
    ]


def _score_prefixes(pool_index: GalleryIndex, track: LabelledSet) -> list[ScoredPrefix]:
    lengths = sorted({min(length, len(track.samples)) for length in TRACK_PREFIX_LENGTHS})
    prefixes = (repeat_short_probe(track.samples[:length]) for length in lengths)
    return [
        ScoredPrefix(samples, pool_index.compute_distances(samples, is_exhaustive=True))
        for samples in prefixes
    ]


def _collect_accepted_names(
    matcher: Matcher,
    prefixes: list[ScoredPrefix],
    pool_indices: Labels,
    is_masked: NDArray[np.bool_] | bool = False,
) -> set[str]:
    matches = (
        matcher.evaluate_distances(samples, np.where(is_masked, np.inf, distances[pool_indices]))
        for samples, distances in prefixes
    )
    return {match.accepted.name for match in matches if match.accepted}
