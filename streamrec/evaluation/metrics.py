"""Statistics that evaluation and the benchmarks share."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv


def find_threshold_at_fpir(impostor_distances: ArrayLike, fpir: float) -> float:
    """Return the largest threshold that accepts at most the fraction `fpir` of the distances."""
    distances = np.sort(np.asarray(impostor_distances, np.float64))
    return float(np.nextafter(distances[math.floor(fpir * len(distances))], -np.inf))


def compute_rate_upper_bound(event_count: int, trial_count: int) -> float:
    """Return the one-sided 95% Clopper-Pearson upper bound on a binomial rate."""
    if event_count == trial_count:
        return 1.0
    return float(betaincinv(event_count + 1, trial_count - event_count, 0.95))
