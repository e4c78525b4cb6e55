"""The manifold-manifold distance (Wang, Shan, Chen and Gao, 2008).

For two patches with means eᵢ and eⱼ, and r canonical correlations σₖ between their bases:

    variation distance   d_V = r / Σ σₖ                     (Eq. 12)
    exemplar distance    d_E = ‖eᵢ‖ ‖eⱼ‖ / eᵢᵀeⱼ            (Eq. 13)
    patch distance       d = (1 − α) d_E + α d_V            (Eq. 14)

The distance between two manifolds is the minimum d over all pairs of patches (Eq. 6).

Departures, in cases that the paper leaves open:

- Eq. 13 is negative for a negative cosine, which would rank an impostor first. Here it keeps
  increasing as the cosine decreases.
- Eq. 12 is 0/0 for a patch of rank 0, such as one photo. Omitting the term would rank that person
  first for every probe. Instead, the line through the two means serves as that patch's basis.
  Between two patches of rank 0, Eq. 12 takes the value of Eq. 13.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from streamrec.api import AffineHull, Distance, Labels, Manifold, Matrix, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.hull_batches import HullBatch, batch_hulls, map_batches
from streamrec_plugins.distances.shared.search import search_nearest
from streamrec_plugins.distances.shared.subspaces import compute_canonical_correlations
from streamrec_plugins.options import validate_option

_MIN_COSINE = 1e-6
_MEAN_TO_MAX_CORRELATION_RATIO = 0.75
"""A line has only the largest correlation, and this ratio estimates the mean from it. It equalises
impostor distances to people with one photo and with five, on deep features, LBP and pixels."""

type _CorrelationSum = Callable[[Matrix, Labels], Vector]
"""Maps cosines (patches, j, k) and correlation counts (patches,) to Σ σₖ or a bound on it."""


@dataclass(frozen=True)
class Mmd(Distance[Manifold]):
    """The distance, by means and directions, between the nearest patches. The minimum is 1."""

    alpha: float = 0.5
    """α in Eq. 14: the weight of the variation distance."""

    accepts = Manifold
    default_set_model = "manifold"

    def __post_init__(self) -> None:
        validate_option(0 <= self.alpha <= 1, f"alpha must be from 0 to 1, not {self.alpha}")

    def prepare(self, gallery: Sequence[Manifold], labels: Labels) -> Scorer[Manifold]:
        return _Scorer(self.alpha, gallery, labels)


class _Scorer(Scorer[Manifold]):
    def __init__(self, alpha: float, gallery: Sequence[Manifold], labels: Labels) -> None:
        self.alpha, self.gallery, self.labels = alpha, tuple(gallery), labels
        self.set_starts = np.cumsum([0] + [len(manifold.patches) for manifold in gallery[:-1]])
        patches = [patch for manifold in gallery for patch in manifold.patches]
        self.batches = tuple(batch_hulls(patches))

    def distances(self, probe: Manifold) -> Vector:
        return self._minimise_over_patches(probe, _sum_correlations)

    def nearest(self, probe: Manifold, people: int) -> Vector:
        def compute_distances(indices: Labels) -> Vector:
            manifolds = [self.gallery[index] for index in indices]
            return _Scorer(self.alpha, manifolds, self.labels[indices]).distances(probe)

        lower_bounds = self._minimise_over_patches(probe, _bound_correlation_sum)
        return search_nearest(lower_bounds, self.labels, people, compute_distances)

    def _minimise_over_patches(self, probe: Manifold, sum_correlations: _CorrelationSum) -> Vector:
        """Return (sets,): Eq. 6."""
        patch_distances = [
            map_batches(self.batches, partial(self._compare_patches, patch, sum_correlations))
            for patch in probe.patches
        ]
        return np.minimum.reduceat(np.min(patch_distances, axis=0), self.set_starts)

    def _compare_patches(
        self, patch: AffineHull, sum_correlations: _CorrelationSum, batch: HullBatch
    ) -> Vector:
        """Return (patches,): Eq. 14."""
        mean_norm = np.linalg.norm(patch.mean) or 1
        mean_cosines = batch.means @ patch.mean / mean_norm / _compute_nonzero_norms(batch.means)
        min_ranks = np.minimum(batch.ranks, patch.rank)
        max_ranks = np.maximum(batch.ranks, patch.rank)
        correlation_sums = sum_correlations(batch.compute_cosines(patch.basis), min_ranks)
        correlations = correlation_sums / np.maximum(min_ranks, 1)
        correlations[max_ranks == 0] = mean_cosines[max_ranks == 0]
        if (has_one_basis := (min_ranks == 0) & (max_ranks > 0)).any():
            # The RMS cosine between a random line and a subspace of this rank.
            random_cosines = np.sqrt(max_ranks[has_one_basis] / len(patch.mean))
            line_cosines = _compute_line_cosines(patch, batch, has_one_basis)
            correlations[has_one_basis] = np.maximum(
                _MEAN_TO_MAX_CORRELATION_RATIO * line_cosines, random_cosines
            )
        exemplar_distances = _invert_cosines(mean_cosines)
        variation_distances = _invert_cosines(correlations)
        return (1 - self.alpha) * exemplar_distances + self.alpha * variation_distances


def _compute_line_cosines(patch: AffineHull, batch: HullBatch, mask: NDArray[np.bool_]) -> Vector:
    """Return the cosine between the line through two means and the pair's only non-empty basis."""
    offsets = batch.means[mask] - patch.mean
    projections = np.hstack([offsets @ patch.basis, np.matvec(batch.directions[mask], offsets)])
    cosines: Vector = np.sqrt(np.vecdot(projections, projections)) / _compute_nonzero_norms(offsets)
    return cosines


def _compute_nonzero_norms(rows: Matrix) -> Vector:
    """Return each row's norm, or 1 for a row of zeros, for use as a divisor."""
    squared_norms = np.vecdot(rows, rows)
    norms: Vector = np.sqrt(np.where(squared_norms > 0, squared_norms, 1))
    return norms


def _sum_correlations(cosines: Matrix, counts: Labels) -> Vector:
    correlations = compute_canonical_correlations(cosines)
    sums: Vector = np.vecdot(correlations, np.arange(correlations.shape[1]) < counts[:, None])
    return sums


def _bound_correlation_sum(cosines: Matrix, counts: Labels) -> Vector:
    """Return the Cauchy-Schwarz upper bound √r ‖cosines‖_F, with a margin for rounding error."""
    bounds: Vector = np.sqrt(counts * np.einsum("ijk,ijk->i", cosines, cosines)) * (1 + 1e-6)
    return bounds


def _invert_cosines(cosines: Vector) -> Vector:
    """Return 1 / cosine, extended linearly below _MIN_COSINE to stay finite and monotonic."""
    extension = np.maximum(_MIN_COSINE - cosines, 0) / _MIN_COSINE
    reciprocals: Vector = 1 / cosines.clip(_MIN_COSINE, 1) + extension
    return reciprocals


@hookimpl
def streamrec_distance() -> type[Mmd]:
    return Mmd
