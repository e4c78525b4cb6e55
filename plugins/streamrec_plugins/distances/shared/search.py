"""Exact search for the nearest people, pruned by lower bounds."""

from collections.abc import Callable

import numpy as np

from streamrec.api import Labels, Vector

_INITIAL_BATCH_MARGIN = 6
_BATCH_GROWTH_FACTOR = 4


def search_nearest(
    lower_bounds: Vector,
    labels: Labels,
    person_count: int,
    compute_distances: Callable[[Labels], Vector],
) -> Vector:
    """Return (sets,) distances as `Scorer.nearest` defines them. Pruned sets are infinite.

    `compute_distances` returns the exact distances for gallery indices. It is called on growing
    batches, the smallest bounds first, until all remaining bounds exceed the distance of the
    `person_count`-th nearest person.
    """
    distances = np.full(len(lower_bounds), np.inf)
    pending = np.arange(len(lower_bounds))
    batch_size = _INITIAL_BATCH_MARGIN + person_count
    while len(pending):
        if len(pending) > batch_size:
            pending = pending[lower_bounds[pending].argpartition(batch_size)]
        batch, pending = pending[:batch_size], pending[batch_size:]
        distances[batch] = compute_distances(batch)
        pending = pending[lower_bounds[pending] <= _find_cutoff(distances, labels, person_count)]
        batch_size *= _BATCH_GROWTH_FACTOR
    return distances


def _find_cutoff(distances: Vector, labels: Labels, person_count: int) -> float:
    """Return the distance of the `person_count`-th nearest person so far, or infinity."""
    computed_indices = np.flatnonzero(distances < np.inf)
    seen_labels = set()
    for index in computed_indices[distances[computed_indices].argsort()]:
        seen_labels.add(labels[index])
        if len(seen_labels) >= person_count:
            return float(distances[index])
    return np.inf
