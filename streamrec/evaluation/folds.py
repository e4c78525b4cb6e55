"""Seeded splits of a data set into a gallery and probes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.evaluation.dataset import Dataset, LabelledSet, group_by_label

DEFAULT_MAX_PHOTOS_PER_SET = 20


@dataclass(frozen=True)
class EvaluationProtocol:
    fold_count: int = 5
    seed: int = 0
    gallery_sets_per_person: int = 1
    """A person with no further set to use as a probe is not enrolled, and is an impostor."""
    max_probes_per_person: int | None = None
    """None uses all sets that are not enrolled."""
    max_set_size: int | None = None
    """With None, ungrouped photos are split evenly, up to DEFAULT_MAX_PHOTOS_PER_SET."""
    impostor_fraction: float = 0.0
    """The fraction of people who are held out of each fold's gallery."""


@dataclass(frozen=True, eq=False)
class Fold:
    gallery: tuple[LabelledSet, ...]
    probes: tuple[LabelledSet, ...]
    """A probe whose label is not in the gallery is an impostor."""


def make_folds(dataset: Dataset, protocol: EvaluationProtocol) -> Iterator[Fold]:
    sets_by_label = group_by_label(dataset.sets)
    for index in range(protocol.fold_count):
        yield _make_fold(sets_by_label, protocol, np.random.default_rng([protocol.seed, index]))


def _make_fold(
    sets_by_label: dict[str, list[LabelledSet]],
    protocol: EvaluationProtocol,
    rng: np.random.Generator,
) -> Fold:
    shuffled = {
        label: _shuffle_sets(sets, protocol, rng) for label, sets in sorted(sets_by_label.items())
    }
    eligible_labels = [
        label for label, sets in shuffled.items() if len(sets) > protocol.gallery_sets_per_person
    ]
    eligible_count = len(eligible_labels)
    enrolled_count = eligible_count - round(protocol.impostor_fraction * eligible_count)
    if enrolled_count < 1 or len(shuffled) < 2:
        raise StreamrecError(
            "There is too little data: evaluation needs two people, and one to enrol who has "
            f"more than {protocol.gallery_sets_per_person} videos, image sets or photos."
        )
    enrolled_labels = {
        eligible_labels[index] for index in rng.permutation(eligible_count)[:enrolled_count]
    }
    gallery: list[LabelledSet] = []
    probes: list[LabelledSet] = []
    for label, sets in shuffled.items():
        gallery_set_count = protocol.gallery_sets_per_person if label in enrolled_labels else 0
        gallery += sets[:gallery_set_count]
        probes += sets[gallery_set_count:][: protocol.max_probes_per_person]
    return Fold(tuple(gallery), tuple(probes))


def _shuffle_sets(
    person_sets: list[LabelledSet], protocol: EvaluationProtocol, rng: np.random.Generator
) -> list[LabelledSet]:
    """Return one person's sets in random order, with ungrouped photos partitioned into sets."""
    max_size = protocol.max_set_size
    sets = [_truncate_set(grouped, max_size) for grouped in person_sets if not grouped.is_ungrouped]
    for ungrouped in person_sets:
        if not ungrouped.is_ungrouped:
            continue
        photo_count = len(ungrouped.samples)
        if max_size:
            set_count = photo_count // max_size
        else:
            set_count = math.ceil(photo_count / DEFAULT_MAX_PHOTOS_PER_SET)
        missing_set_count = protocol.gallery_sets_per_person + 1 - len(sets)
        set_count = min(photo_count, max(set_count, missing_set_count, 1))
        for rows in np.array_split(rng.permutation(photo_count), set_count):
            sets.append(LabelledSet(ungrouped.label, ungrouped.samples[rows[:max_size]]))
    return [sets[index] for index in rng.permutation(len(sets))]


def _truncate_set(source: LabelledSet, max_size: int | None) -> LabelledSet:
    stream_times = None if source.stream_times is None else source.stream_times[:max_size]
    return LabelledSet(source.label, source.samples[:max_size], stream_times)
