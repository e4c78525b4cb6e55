"""Reference implementations of the papers' equations as printed, for one pair of sets."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from streamrec.api import AffineHull, Manifold, Matrix, Vector


def fit_hull(samples: Matrix, energy: float = 0.95) -> AffineHull:
    """The ProNN paper's Eq. 2 and 7, from the covariance matrix of `samples` (n, d)."""
    mean = samples.mean(axis=0)
    covariance = (samples - mean).T @ (samples - mean) / len(samples)
    variances, directions = np.linalg.eigh(covariance)
    variances, directions = variances[::-1], directions[:, ::-1]
    rank = 0
    while variances[:rank].sum() < (energy - 1e-12) * variances.sum():
        rank += 1
    return AffineHull(mean, directions[:, :rank], variances[:rank])


class _LeastSquaresSolution(NamedTuple):
    u: Matrix
    offset: Vector
    v: Vector


def _solve_least_squares(a: AffineHull, b: AffineHull) -> _LeastSquaresSolution:
    """The ProNN paper's Eq. 5 and 6."""
    u = np.hstack([a.basis, -b.basis])
    return _LeastSquaresSolution(u, a.mean - b.mean, np.linalg.lstsq(u, b.mean - a.mean)[0])


def compute_ahisd(a: AffineHull, b: AffineHull) -> float:
    u, offset, v = _solve_least_squares(a, b)
    return float(np.linalg.norm(u @ v + offset))


def compute_pronn(a: AffineHull, b: AffineHull, tolerance: float = 1e-5) -> float:
    """Minimise Eq. 12 by conjugate gradients, starting at Eq. 6. It uses log J, as J overflows."""
    u, offset, v = _solve_least_squares(a, b)
    precisions = 1 / np.concatenate([a.variances, b.variances])  # the diagonal of A

    def compute_log_objective(v: Vector) -> tuple[float, Vector]:
        residual = u @ v + offset
        gradient = 2 * u.T @ residual / (residual @ residual) + precisions * v  # Eq. 13, over J
        return np.log(residual @ residual) + v @ (precisions * v) / 2, gradient

    if len(v):
        v = minimize(compute_log_objective, v, jac=True, method="CG", options={"gtol": tolerance}).x
    return float(np.linalg.norm(u @ v + offset))


def compute_mmd(a: Manifold, b: Manifold, alpha: float = 0.5) -> float:
    """The MMD paper's Eq. 6."""
    return min(_compute_patch_distance(i, j, alpha) for i in a.patches for j in b.patches)


def _compute_patch_distance(i: AffineHull, j: AffineHull, alpha: float) -> float:
    correlations = np.linalg.svd(i.basis.T @ j.basis, compute_uv=False)  # Eq. 8
    variation = len(correlations) / correlations.sum()  # Eq. 12
    exemplar = np.linalg.norm(i.mean) * np.linalg.norm(j.mean) / (i.mean @ j.mean)  # Eq. 13
    return float((1 - alpha) * exemplar + alpha * variation)  # Eq. 14
