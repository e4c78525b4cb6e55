"""The baseline of other recognisers: per-frame cosines to a trimmed mean, then a weighted vote."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from streamrec.api import Matrix, SampleSet, Vector

TRIM_COSINE = 0.22
MAX_WEIGHTED_AREA_PIXELS = 4000


def compute_trimmed_mean(samples: Matrix) -> Vector:
    """Return the unit-length mean of the largest group of samples that agree."""
    mean: Vector = samples[SampleSet(samples).agreeing(TRIM_COSINE)].mean(axis=0)
    unit_mean: Vector = mean / np.linalg.norm(mean)
    return unit_mean


def select_by_weighted_vote(
    votes: Iterable[tuple[int, float, float]], min_cosine: float
) -> int | None:
    """Return the winning person id. Each vote is a frame's (person id, cosine, face area)."""
    weights: dict[int, float] = defaultdict(float)
    for person_id, cosine, face_area in votes:
        if cosine >= min_cosine:
            weights[person_id] += min(face_area, MAX_WEIGHTED_AREA_PIXELS) * cosine
    return max(weights, key=weights.__getitem__, default=None)
