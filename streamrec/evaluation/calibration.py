"""Fits a calibration to a site's people, using each as an impostor against the others."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from streamrec.errors import StreamrecError
from streamrec.evaluation.confusion import ConfusablePair, find_confusable_pairs
from streamrec.evaluation.dataset import LabelledSet, group_by_label
from streamrec.evaluation.tails import (
    REFERENCE_PROBABILITY,
    ImpostorScores,
    fit_tail,
    measure_impostor_scores,
    shift_tail,
)
from streamrec.recognition.calibration_files import (
    SHIPPED_CALIBRATION_DIRECTORY,
    Calibration,
    describe_method,
    read_calibration,
)
from streamrec.recognition.thresholds import ImpostorTailModel, ThresholdModel
from streamrec.registry import Plugins

MIN_PEOPLE_TO_FIT = 4
MIN_PEOPLE_FOR_RELIABLE_FIT = 20
"""With this many, the site's fit replaces the shipped one. Fewer can only make it stricter."""
MIN_RELATIVE_SLOPE = 0.11
FALLBACK_DISPERSION_DECAY = 1.2
"""Both are slightly more conservative than the public data, for sites with too few samples."""
FOLD_COUNT = 5
MAX_COMPARISONS = 100_000
MIN_PROBES = 50
_ADD_PEOPLE_HINT = "Enrol more, or give a directory with photos or videos of each person."


@dataclass(frozen=True)
class SiteFit:
    calibration: Calibration
    person_count: int
    """After merging duplicates."""
    has_shipped_tails: bool
    confusable_pairs: list[ConfusablePair]


def fit_site(plugins: Plugins, sets: Sequence[LabelledSet], false_name_rate: float) -> SiteFit:
    method = describe_method(plugins)
    shipped = read_calibration(SHIPPED_CALIBRATION_DIRECTORY, method)
    shipped_tails = shipped.tails if shipped and shipped.method == method else ()
    _require_people(sets, 2 if shipped_tails else MIN_PEOPLE_TO_FIT)
    pairs = find_confusable_pairs(plugins, sets, shipped_tails)
    merged_sets = _merge_duplicates(sets, pairs)
    person_count = len(group_by_label(merged_sets))
    # The dispersion decay can be estimated only from sets with several samples.
    multi_sample_count = len({merged.label for merged in merged_sets if len(merged.samples) > 1})
    has_shipped_tails = bool(shipped_tails) and multi_sample_count < MIN_PEOPLE_FOR_RELIABLE_FIT
    if has_shipped_tails and person_count == 1:
        tails = shipped_tails
    elif has_shipped_tails:
        scores, _ = _cross_validate_scores(plugins, merged_sets)
        tails = (*shipped_tails, shift_tail("site", scores, shipped_tails[0]))
    else:
        _require_people(merged_sets, MIN_PEOPLE_TO_FIT)
        tails = (_fit_site_tail(plugins, merged_sets, person_count, multi_sample_count),)

    threshold_model = ThresholdModel(tails, false_name_rate)

    def is_confusable(pair: ConfusablePair) -> bool:
        thresholds = threshold_model.compute_thresholds(len(sets), pair.dispersion)
        return pair.is_duplicate or pair.distance <= thresholds.plausible_distance

    confusable_pairs = list(filter(is_confusable, pairs))
    return SiteFit(Calibration(method, tails), person_count, has_shipped_tails, confusable_pairs)


def _require_people(sets: Sequence[LabelledSet], min_count: int) -> None:
    if (person_count := len(group_by_label(sets))) < min_count:
        raise StreamrecError(
            f"Calibration needs at least {min_count} different people, not {person_count}. "
            f"{_ADD_PEOPLE_HINT}"
        )


def _merge_duplicates(
    sets: Sequence[LabelledSet], pairs: list[ConfusablePair]
) -> list[LabelledSet]:
    """Give all sets of a person who is enrolled under several names the same label."""
    labels = DisjointSet(labelled_set.label for labelled_set in sets)
    for pair in pairs:
        if pair.is_duplicate:
            labels.merge(*pair.names)
    return [LabelledSet(labels[labelled_set.label], labelled_set.samples) for labelled_set in sets]


def _fit_site_tail(
    plugins: Plugins, sets: Sequence[LabelledSet], person_count: int, multi_sample_count: int
) -> ImpostorTailModel:
    """`multi_sample_count` is the number of people who have a set of several samples."""
    scores, pair_count = _cross_validate_scores(plugins, sets)
    if not (np.isfinite(scores.distances).all() and np.ptp(scores.distances) > 0):
        raise StreamrecError(
            "This distance does not separate these people: its values are constant or not finite."
        )
    tail = fit_tail("site", scores, pair_count)
    if person_count < MIN_PEOPLE_FOR_RELIABLE_FIT:
        transformed_origin = 1 / tail.self_distance if tail.power < 0 < tail.self_distance else 0
        min_slope = MIN_RELATIVE_SLOPE * tail.power * abs(tail.intercept - transformed_origin)
        tail = dataclasses.replace(tail, slope=max(tail.slope, min_slope, key=abs))
    if 2 * multi_sample_count < person_count:
        dispersion_decay = max(tail.dispersion_decay, FALLBACK_DISPERSION_DECAY)
        tail = dataclasses.replace(tail, dispersion_decay=dispersion_decay)
    if tail.compute_quantile(REFERENCE_PROBABILITY, 0) <= tail.self_distance:
        raise StreamrecError(
            f"These {person_count} people give no threshold that rejects impostors. "
            f"{_ADD_PEOPLE_HINT}"
        )
    return tail


def _cross_validate_scores(
    plugins: Plugins, sets: Sequence[LabelledSet]
) -> tuple[ImpostorScores, int]:
    """Return the impostor scores, and the number of distinct pairs of people that they cover.

    Folds are disjoint in people, so a distance that trains on the gallery never sees its impostors.
    """
    rng = np.random.default_rng(0)
    labels = sorted(group_by_label(sets))
    fold_by_label = {
        labels[index]: rank % FOLD_COUNT for rank, index in enumerate(rng.permutation(len(labels)))
    }
    max_probes = max(MIN_PROBES, MAX_COMPARISONS // len(sets))
    probes = [sets[index] for index in rng.permutation(len(sets))[:max_probes].tolist()]
    scores = ImpostorScores.concatenate(
        measure_impostor_scores(
            plugins,
            [enrolled for enrolled in sets if fold_by_label[enrolled.label] != fold_index],
            [probe for probe in probes if fold_by_label[probe.label] == fold_index],
        )
        for fold_index in sorted({fold_by_label[probe.label] for probe in probes})
    )
    return scores, len(group_by_label(probes)) * (len(labels) - 1) // 2
