"""Adapts a closed-set classifier to open-set identification with a threshold.

A method that trains on the gallery or votes ranks the people, but its scores cannot reject an
impostor: an impostor also produces a winner of the vote, and a discriminant for two people keeps
only one dimension. So the method sets the ranking, and an untrained distance sets the magnitudes.
"""

import numpy as np

from streamrec.api import Labels, Vector

_RELATIVE_TIE_BREAK = 1e-9


def impose_ranking(ranking_scores: Vector, untrained_distances: Vector, labels: Labels) -> Vector:
    """Raise `untrained_distances` minimally, so that people rank by ascending `ranking_scores`.

    All arrays are (sets,). No distance decreases, so a threshold that is safe for the untrained
    distance is safe for the result.
    """
    unique_labels, person_indices = np.unique(labels, return_inverse=True)
    person_minima = np.full((len(unique_labels), 2), np.inf)
    np.minimum.at(
        person_minima, person_indices, np.column_stack([ranking_scores, untrained_distances])
    )
    order = np.lexsort(person_minima.T[::-1])
    tie_breaks = _RELATIVE_TIE_BREAK * untrained_distances.max() * np.linspace(0, 1, len(order))
    lower_bounds = np.maximum.accumulate(person_minima[order, 1]) + tie_breaks
    distances: Vector = np.maximum(
        untrained_distances, lower_bounds[order.argsort()][person_indices]
    )
    return distances
