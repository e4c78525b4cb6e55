"""Finds each set's nearest other person, and flags the pairs that are probably duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import SampleSet, Vector
from streamrec.evaluation.dataset import LabelledSet, build_gallery_index
from streamrec.recognition.thresholds import ImpostorTailModel, compute_dispersion
from streamrec.registry import Plugins

MAX_SURVEY_PROBES = 30
"""The distribution of impostor distances is estimated from this many sets."""
MAD_TO_STANDARD_DEVIATION = 1.48
MIN_DUPLICATE_Z_SCORE = 4.0
MAX_DUPLICATE_MEDIAN_FRACTION = 0.7
MAX_DUPLICATE_PROBABILITY = 1e-8


@dataclass(frozen=True)
class ConfusablePair:
    names: tuple[str, str]
    distance: float
    dispersion: float
    """The sum of the two sets' dispersions."""
    is_duplicate: bool
    """The two names are probably one person."""


def find_confusable_pairs(
    plugins: Plugins, sets: Sequence[LabelledSet], shipped_tails: Sequence[ImpostorTailModel]
) -> list[ConfusablePair]:
    """Pair each set with the nearest other person. Return distinct pairs by ascending distance."""
    gallery_index = build_gallery_index(plugins, sets)
    person_ids = np.unique([labelled_set.label for labelled_set in sets], return_inverse=True)[1]
    survey_distances = []
    for index in range(0, len(sets), 1 + len(sets) // MAX_SURVEY_PROBES):
        distances = gallery_index.compute_distances(sets[index].samples, is_exhaustive=True)
        survey_distances.append(distances[person_ids != person_ids[index]])
    outlier_threshold = _compute_outlier_threshold(np.concatenate(survey_distances))

    pairs = []
    for probe, person_id in zip(sets, person_ids, strict=True):
        distances = gallery_index.compute_distances(probe.samples)
        distances = np.where(person_ids == person_id, np.inf, distances)
        nearest, distance = sets[int(distances.argmin())], float(distances.min())
        dispersion = compute_dispersion(probe.samples) + compute_dispersion(nearest.samples)
        means = SampleSet(np.array([probe.samples.mean(axis=0), nearest.samples.mean(axis=0)]))
        has_similar_means = bool(means.agreeing(plugins.features.same_person).all())
        is_improbable = bool(shipped_tails) and all(
            distance < tail.compute_quantile(MAX_DUPLICATE_PROBABILITY, dispersion)
            for tail in shipped_tails
        )
        names = min(probe.label, nearest.label), max(probe.label, nearest.label)
        is_duplicate = is_improbable or (has_similar_means and distance < outlier_threshold)
        pairs.append(ConfusablePair(names, distance, dispersion, is_duplicate))
    pairs_by_names: dict[tuple[str, str], ConfusablePair] = {}
    for pair in sorted(pairs, key=lambda pair: pair.distance):
        pairs_by_names.setdefault(pair.names, pair)
    return list(pairs_by_names.values())


def _compute_outlier_threshold(impostor_distances: Vector) -> float:
    """Bound both the robust z-score and the ratio to the median, which excludes look-alikes."""
    median = np.median(impostor_distances)
    deviation = MAD_TO_STANDARD_DEVIATION * np.median(np.abs(impostor_distances - median))
    return float(
        min(median - MIN_DUPLICATE_Z_SCORE * deviation, MAX_DUPLICATE_MEDIAN_FRACTION * median)
    )
