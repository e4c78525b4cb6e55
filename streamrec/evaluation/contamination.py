"""The ProNN paper's two contaminations (section IV.B): false detections and other people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import Matrix
from streamrec.errors import StreamrecError
from streamrec.evaluation.dataset import LabelledSet, group_by_label
from streamrec.evaluation.folds import Fold

FALSE_DETECTION_FRACTION = 0.28  # of a contaminated set, as in the paper's YouTube sets
MAX_CLASS_COUNT = 200  # every set grows with the class count; the paper's maximum is 143


@dataclass(frozen=True)
class Contamination:
    gallery_outliers_per_class: int = 0
    """The number of samples from every other class that are added to each enrolled set."""
    probe_outliers_per_class: int = 0
    has_false_detections: bool = False
    """Applies to both the gallery and the probes."""

    def contaminate_fold(self, fold: Fold, false_detections: Matrix | None, seed: int) -> Fold:
        rng = np.random.default_rng(seed)
        gallery = _add_other_classes(fold.gallery, self.gallery_outliers_per_class, rng)
        probes = _add_other_classes(fold.probes, self.probe_outliers_per_class, rng)
        if self.has_false_detections:
            gallery = _add_false_detections(gallery, false_detections, rng)
            probes = _add_false_detections(probes, false_detections, rng)
        return Fold(tuple(gallery), tuple(probes))


CONTAMINATIONS = {
    "clean": Contamination(),
    "false-detections": Contamination(has_false_detections=True),
    **{f"gallery-{count}": Contamination(count, 0) for count in (1, 2, 3)},
    **{f"probe-{count}": Contamination(0, count) for count in (1, 2, 3)},
    **{f"both-{count}": Contamination(count, count) for count in (1, 2, 3)},
}


def _add_other_classes(
    sets: Sequence[LabelledSet], outliers_per_class: int, rng: np.random.Generator
) -> Sequence[LabelledSet]:
    """Outliers come from `sets` only, so that no sample is in both the gallery and a probe."""
    if outliers_per_class == 0:
        return sets
    sets_by_label = group_by_label(sets)
    if len(sets_by_label) > MAX_CLASS_COUNT:
        raise StreamrecError(
            f"Images from every other class can be added for up to {MAX_CLASS_COUNT} people, "
            f"and there are {len(sets_by_label)}."
        )
    pools = {
        label: np.vstack([labelled_set.samples for labelled_set in class_sets])
        for label, class_sets in sets_by_label.items()
    }
    contaminated_sets = []
    for clean_set in sets:
        outliers = [
            _draw_samples(pool, outliers_per_class, rng)
            for label, pool in pools.items()
            if label != clean_set.label
        ]
        contaminated_sets.append(_insert_outliers(clean_set, outliers, rng))
    return contaminated_sets


def _add_false_detections(
    sets: Sequence[LabelledSet], pool: Matrix | None, rng: np.random.Generator
) -> list[LabelledSet]:
    if pool is None:
        raise StreamrecError(
            "False detections cannot be simulated from features. Give images, or add an array "
            "`false_detections` to the .npz file."
        )
    outliers_per_inlier = FALSE_DETECTION_FRACTION / (1 - FALSE_DETECTION_FRACTION)
    contaminated_sets = []
    for clean_set in sets:
        outliers = _draw_samples(pool, round(len(clean_set.samples) * outliers_per_inlier), rng)
        contaminated_sets.append(_insert_outliers(clean_set, [outliers], rng))
    return contaminated_sets


def _draw_samples(pool: Matrix, sample_count: int, rng: np.random.Generator) -> Matrix:
    return pool[rng.choice(len(pool), sample_count, replace=sample_count > len(pool))]


def _insert_outliers(
    clean_set: LabelledSet, outliers: list[Matrix], rng: np.random.Generator
) -> LabelledSet:
    return LabelledSet(clean_set.label, rng.permutation(np.vstack([clean_set.samples, *outliers])))
