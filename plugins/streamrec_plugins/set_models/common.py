"""The options that the set models share. The defaults reproduce the ProNN and MMD papers."""

import math
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Matrix, SampleSet, Vector
from streamrec_plugins.options import validate_energy, validate_option


@dataclass(frozen=True)
class TrimOptions:
    trim: float | None = None
    """Keep only the largest group of samples with at least this cosine similarity to one sample."""

    def __post_init__(self) -> None:
        validate_option(
            self.trim is None or -1 <= self.trim <= 1, f"trim must be from -1 to 1, not {self.trim}"
        )

    def trim_outliers(self, samples: Matrix) -> Matrix:
        """Return the inlier rows of `samples` (n, d), as float64."""
        samples = np.asarray(samples, dtype=np.float64)
        if self.trim is None or len(samples) == 1:
            return samples
        return samples[SampleSet(samples).agreeing(self.trim)]


@dataclass(frozen=True)
class HullOptions(TrimOptions):
    energy: float = 0.95
    """The fraction of the variance that the retained principal directions explain."""
    max_rank: int | None = None
    """The maximum number of directions. Two hulls whose ranks sum to d always intersect."""
    unit_mean: float = 0.0
    """Divide the hull by ‖mean‖ to this power. A mean with a small norm is near every person."""
    variance_scale: float = 1.0
    """Multiplies the variances. Below 1, ProNN's points stay nearer to the means."""
    consensus: float = 0.0
    """A sample's weight in the mean is its summed cosine with the other samples, to this power."""

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_energy(self.energy)
        validate_option(
            self.max_rank is None or self.max_rank >= 0,
            f"max_rank must be 0 or more, not {self.max_rank}",
        )
        validate_option(
            0 < self.variance_scale < math.inf,
            f"variance_scale must be above 0 and finite, not {self.variance_scale}",
        )
        validate_option(
            0 <= self.unit_mean <= 1, f"unit_mean must be from 0 to 1, not {self.unit_mean}"
        )
        validate_option(
            0 <= self.consensus <= 10, f"consensus must be from 0 to 10, not {self.consensus}"
        )

    def fit_hull(self, samples: Matrix) -> AffineHull:
        hull = AffineHull.of(samples, self.energy, self.max_rank)
        is_weighted = self.consensus and len(samples) > 2
        mean = self._compute_weighted_mean(samples) if is_weighted else hull.mean
        scale = (math.sqrt(mean @ mean) or 1.0) ** self.unit_mean
        variances = hull.variances / scale**2 * self.variance_scale
        return AffineHull(mean / scale, hull.basis, variances)

    def _compute_weighted_mean(self, samples: Matrix) -> Vector:
        unit_samples = SampleSet(samples).directions()
        cosine_sums = unit_samples @ unit_samples.sum(axis=0) - 1
        weights = np.maximum(cosine_sums, 1e-3) ** self.consensus
        mean: Vector = weights @ samples / weights.sum()
        return mean
