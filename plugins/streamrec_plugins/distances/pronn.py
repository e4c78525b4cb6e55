"""Probabilistic nearest neighbours (Wang, Wang, Shan and Chen, 2015), as a scalar equation.

The paper's distance is ‖Uv + δ‖ at the v that minimises

    J(v) = ‖Uv + δ‖² · exp(vᵀAv / 2),   (Eq. 12)

where δ is the difference of the means, U holds both hulls' directions, and A their inverse
variances. Let B be U with each direction times its standard deviation. Then log J is
log ‖Bw + δ‖² + ‖w‖²/2, and its gradient vanishes where

    (BᵀB + tI) w = −Bᵀδ,   with   2t = ‖Bw + δ‖².

With sₖ the eigenvalues of BᵀB, cₖ the components of δ along B's left singular vectors, and r₀ the
squared distance between the hulls, that is

    2t = r₀ + Σ cₖ² (t / (sₖ + t))²,

and the distance is √(2t).

Departures from the paper:

- This equation is solved in place of conjugate gradients on Eq. 12 and 13.
- Of several roots, the largest is used. The paper's optimum for intersecting hulls is 0, at which
  every probe would match every person.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, Matrix, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.hull_batches import HullBatch, batch_hulls, map_batches
from streamrec_plugins.distances.shared.pronn_bounds import LowerBounds
from streamrec_plugins.distances.shared.search import search_nearest

_MIN_RELATIVE_EIGENVALUE = 1e-14
"""An eigenvalue below this fraction of the largest is rounding error."""
_MAX_RELATIVE_STEP = 255.0
_MAX_INVERSE_ROOT = 1e30
"""At a larger 1/t, the distance is below rounding error and is returned as 0."""
_MAX_ITERATIONS = 200


@dataclass(frozen=True)
class ProNN(Distance[AffineHull]):
    """The distance between two points that are both near each other and probable in their hulls."""

    accepts = AffineHull
    default_set_model = "affine_hull"

    def prepare(self, gallery: Sequence[AffineHull], labels: Labels) -> Scorer[AffineHull]:
        return _Scorer(tuple(gallery), labels)


@dataclass(frozen=True)
class _Scorer(Scorer[AffineHull]):
    gallery: tuple[AffineHull, ...]
    labels: Labels

    # Lazy, because most callers use only one of `distances` and `nearest`.
    @cached_property
    def batches(self) -> tuple[HullBatch, ...]:
        return tuple(batch_hulls(self.gallery))

    @cached_property
    def lower_bounds(self) -> LowerBounds:
        return LowerBounds(self.gallery)

    def distances(self, probe: AffineHull) -> Vector:
        return map_batches(self.batches, partial(_compute_distances, probe))

    def nearest(self, probe: AffineHull, people: int) -> Vector:
        def compute_distances(indices: Labels) -> Vector:
            hulls = [self.gallery[index] for index in indices]
            return map_batches(batch_hulls(hulls), partial(_compute_distances, probe))

        bounds = self.lower_bounds.compute_bounds(probe)
        return search_nearest(bounds, self.labels, people, compute_distances)


def _compute_distances(probe: AffineHull, batch: HullBatch) -> Vector:
    """Return (hulls,). Each pair is scaled to ‖δ‖ = 1, so that no feature scale overflows."""
    offsets = batch.means - probe.mean
    offset_norms = np.sqrt(np.vecdot(offsets, offsets))
    scales = np.where(offset_norms > 0, offset_norms, 1)[:, None]
    eigenvalues, components, squared_residuals = _decompose_offsets(probe, batch, offsets / scales)
    with np.errstate(over="ignore"):
        eigenvalues = np.minimum(eigenvalues / scales**2, _MAX_INVERSE_ROOT)
    roots = find_largest_roots(eigenvalues, components**2, squared_residuals)
    distances: Vector = offset_norms * np.sqrt(2 * roots)
    return distances


def _decompose_offsets(
    probe: AffineHull, batch: HullBatch, offsets: Matrix
) -> tuple[Matrix, Matrix, Vector]:
    """Return sₖ and cₖ, both (hulls, probe rank + batch rank), and r₀ (hulls,).

    `offsets` is δ (hulls, d). Both bases are orthonormal, so only the off-diagonal block of BᵀB
    has to be computed.
    """
    hull_count, probe_rank = len(offsets), probe.rank
    probe_deviations = np.tile(np.sqrt(probe.variances), (hull_count, 1))
    deviations = np.hstack([probe_deviations, batch.standard_deviations])
    gram = np.tile(np.eye(deviations.shape[1]), (hull_count, 1, 1))
    # eigh reads only the lower triangle.
    gram[:, probe_rank:, :probe_rank] = batch.compute_cosines(probe.basis)
    vectors: Matrix
    eigenvalues, vectors = np.linalg.eigh(gram * deviations[:, :, None] * deviations[:, None, :])
    is_significant = eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[:, -1:]
    eigenvalues = np.where(is_significant, eigenvalues, 0)
    # Convert to B's left singular vectors, as coefficients of the two bases.
    vectors *= deviations[:, :, None]
    vectors /= np.sqrt(np.where(is_significant, eigenvalues, np.inf))[:, None, :]
    projections: Matrix = np.hstack([offsets @ probe.basis, np.matvec(batch.directions, offsets)])
    components = np.vecmat(projections, vectors)
    # r₀ = 1 − Σ cₖ² would lose a small residual to cancellation.
    coefficients = np.matvec(vectors, components)
    residuals = (
        offsets
        - coefficients[:, :probe_rank] @ probe.basis.T
        - np.vecmat(coefficients[:, probe_rank:], batch.directions)
    )
    return eigenvalues, components, np.vecdot(residuals, residuals)


def find_largest_roots(eigenvalues: Matrix, weights: Matrix, squared_residuals: Vector) -> Vector:
    """Return (rows,): the largest t with 2t = r₀ + Σ cₖ² (t / (sₖ + t))², for ‖δ‖ = 1.

    `eigenvalues` is sₖ and `weights` is cₖ², both (rows, k). `squared_residuals` is r₀ (rows,).

    In u = 1/t, this is the smallest u at which h(u) = u (r₀ + Σ cₖ² / (1 + sₖu)²) reaches 2. Each
    term's slope first decreases and then increases, so its maximum over an interval is at an
    endpoint. A Newton step that uses those maximum slopes therefore never overshoots a root.
    """
    u = np.full(len(squared_residuals), 2.0)
    for _ in range(_MAX_ITERATIONS):
        shrinkage = 1 / (1 + eigenvalues * u[:, None])
        h = u * (squared_residuals + np.vecdot(weights, shrinkage * shrinkage))
        errors = np.maximum(2 - h, 0)
        if not np.any((errors > 1e-13) & (u < _MAX_INVERSE_ROOT)):
            break
        term_slopes = _compute_term_slopes(shrinkage)
        min_slopes = (errors + 1e-100) / (_MAX_RELATIVE_STEP * u)
        slopes = np.maximum(squared_residuals + np.vecdot(weights, term_slopes), min_slopes)
        end_slopes = _compute_term_slopes(1 / (1 + eigenvalues * (u + errors / slopes)[:, None]))
        max_slopes = squared_residuals + np.vecdot(weights, np.maximum(term_slopes, end_slopes))
        u = np.minimum(u + errors / np.maximum(slopes, max_slopes), _MAX_INVERSE_ROOT)
    return np.where(u < _MAX_INVERSE_ROOT, 1 / u, 0)


def _compute_term_slopes(shrinkage: Matrix) -> Matrix:
    """Return the derivative of u / (1 + su)², from `shrinkage` = 1 / (1 + su)."""
    return shrinkage * shrinkage * (2 * shrinkage - 1)


@hookimpl
def streamrec_distance() -> type[ProNN]:
    return ProNN
