"""Sets as linear subspaces, compared by canonical correlations (the MMD paper's Eq. 7 to 9)."""

from collections.abc import Sequence

import numpy as np

from streamrec.api import AffineHull, Matrix, Scorer, Vector
from streamrec_plugins.distances.shared.hull_batches import HullBatch, batch_hulls, map_batches


def compute_canonical_correlations(cosines: Matrix) -> Matrix:
    """Return (..., min(j, k)): the singular values of `cosines` (..., j, k), descending.

    `cosines` is P₁ᵀP₂ for two orthonormal bases (Eq. 8).
    """
    if cosines.shape[-2] > cosines.shape[-1]:
        cosines = cosines.mT
    # Twice as fast as the SVD, and accurate to 1e-8.
    eigenvalues = np.linalg.eigvalsh(cosines @ cosines.mT)[..., ::-1]
    correlations: Matrix = np.sqrt(eigenvalues.clip(0, 1))
    return correlations


def compute_linear_span(hull: AffineHull) -> Matrix:
    """Return (d, rank or rank + 1): an orthonormal basis for the hull's directions and mean."""
    residual = hull.mean - hull.basis @ (hull.mean @ hull.basis)
    residual_norm = np.linalg.norm(residual)
    if residual_norm <= 1e-8 * max(np.linalg.norm(hull.mean), *np.sqrt(hull.variances[:1]), 0):
        return hull.basis
    return np.column_stack([hull.basis, residual / residual_norm])


class SubspaceScorer(Scorer[Matrix]):
    """Scores orthonormal bases (d, rank) by their first `max_correlations` correlations σₖ.

        distance = 1 − Σ σₖ / √(r₁ r₂)

    r₁ and r₂ are the two ranks, capped at `max_correlations`. Dividing by the number of
    correlations instead would score a set of one sample by its best correlation alone.
    """

    def __init__(self, gallery: Sequence[Matrix], max_correlations: int) -> None:
        self.max_correlations = max_correlations
        hulls = [
            AffineHull(np.zeros(len(basis)), basis, np.ones(basis.shape[1])) for basis in gallery
        ]
        self.batches = tuple(batch_hulls(hulls))

    def distances(self, probe: Matrix) -> Vector:
        probe_rank = np.clip(probe.shape[1], 1, self.max_correlations)

        def compute_distances(batch: HullBatch) -> Vector:
            correlations = compute_canonical_correlations(batch.compute_cosines(probe))
            sums = correlations[:, : self.max_correlations].sum(axis=1)
            rank_products = batch.ranks.clip(1, self.max_correlations) * probe_rank
            distances: Vector = 1 - sums / np.sqrt(rank_products)
            return distances

        return map_batches(self.batches, compute_distances)
