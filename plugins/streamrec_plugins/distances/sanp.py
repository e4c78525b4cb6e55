"""Sparse approximated nearest points (Hu, Mian and Owens, 2011).

A point y is chosen in each affine hull, and weights α and β for each set's samples, to minimise

    ‖yᵢ − yⱼ‖² + λ₁ (‖yᵢ − Xᵢα‖² + ‖yⱼ − Xⱼβ‖²) + λ₂ ‖α‖₁ + λ₃ ‖β‖₁.

The distance is the square root of the first two terms.

The original paper was not available, so the objective and the defaults are as the method is
commonly stated. Departures:

- The points are eliminated and the remaining lasso is solved, in place of a proximal gradient.
- The distance is not multiplied by the hulls' ranks, which would put a person with one photo
  below any threshold.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from streamrec.api import AffineHull, Distance, Labels, Matrix, SampleSet, Scorer, Vector, hookimpl
from streamrec_plugins.options import validate_energy, validate_option

_MIN_ITERATIONS = 40
_EXTRA_OPERATION_BUDGET = 5_000_000
"""Extra iterations × Gram matrix elements. Small sets converge within it. Sets of 300 samples stop
within about 0.5% of the optimum."""


@dataclass(frozen=True)
class Sanp(Distance[SampleSet]):
    """The distance between two points of the affine hulls that each have a sparse approximation."""

    energy: float = 0.95
    """The fraction of each set's variance that its hull retains."""
    fidelity: float = 0.01
    """λ₁: the weight of the approximation error."""
    sparsity: float = 0.1
    """λ₂ and λ₃, as a fraction of the value at which the mean's approximation is all zeros."""

    accepts = SampleSet
    default_set_model = "sample_set"

    def __post_init__(self) -> None:
        validate_energy(self.energy)
        validate_option(
            1e-6 <= self.fidelity <= 1e6, f"fidelity must be from 1e-6 to 1e6, not {self.fidelity}"
        )
        validate_option(
            0 < self.sparsity <= 1, f"sparsity must be above 0 and at most 1, not {self.sparsity}"
        )

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        return _Scorer(self, gallery)


class _SparseDictionary:
    """One set's hull and atoms (n, d): its samples, scaled so that each weight's penalty is 1."""

    def __init__(self, samples: Matrix, method: Sanp) -> None:
        hull = AffineHull.of(samples, method.energy)
        self.mean, self.basis = hull.mean, hull.basis
        penalty = method.sparsity * np.abs(samples @ hull.mean).max()
        self.atoms = samples / (penalty or np.inf)  # a zero mean needs no atoms
        self.gram = self.atoms @ self.atoms.T
        self.coordinates = self.basis.T @ self.atoms.T  # (rank, n)


class _Scorer(Scorer[SampleSet]):
    def __init__(self, method: Sanp, gallery: Sequence[SampleSet]) -> None:
        # Slow to import, and `streamrec plugins` imports this module.
        from sklearn.linear_model import lasso_path

        self.method, self.lasso_path = method, lasso_path
        self.gallery = [_SparseDictionary(sample_set.samples, method) for sample_set in gallery]

    def distances(self, probe: SampleSet) -> Vector:
        dictionary = _SparseDictionary(probe.samples, self.method)
        coordinate_gram = dictionary.coordinates.T @ dictionary.coordinates
        return np.array(
            [
                self._compute_distance(dictionary, enrolled, coordinate_gram)
                for enrolled in self.gallery
            ]
        )

    def _compute_distance(
        self, i: _SparseDictionary, j: _SparseDictionary, i_coordinate_gram: Matrix
    ) -> float:
        """For fixed weights z = (α, β), the optimal points solve a ridge regression.

        With U = [Uᵢ, −Uⱼ], LLᵀ = UᵀU + λ₁I, and λ₁Az − b its right side, the first two terms are

            ‖μᵢ − μⱼ‖² + λ₁ (‖Xᵢα − μᵢ‖² + ‖Xⱼβ − μⱼ‖²) − ‖L⁻¹(λ₁Az − b)‖².

        L's top left block is a multiple of I, so only its lower rows need a triangular solve.
        """
        fidelity, i_count = self.method.fidelity, len(i.atoms)
        diagonal = 1 + fidelity
        cosines = j.basis.T @ i.basis
        schur_complement = diagonal * np.eye(len(cosines)) - cosines @ cosines.T / diagonal
        solve_lower = partial(
            solve_triangular, cholesky(schur_complement).T, lower=True, check_finite=False
        )
        b_top = (diagonal * i.mean - j.mean) @ i.basis
        b_lower = solve_lower((diagonal * j.mean - i.mean) @ j.basis + cosines @ b_top / diagonal)
        a_lower = solve_lower(np.hstack([cosines / diagonal @ i.coordinates, j.coordinates]))

        # Divided by λ₁, those terms are the quadratic form constant − 2 linear·z + z·gram z.
        gram = a_lower.T @ a_lower
        gram *= -fidelity
        gram[:i_count, :i_count] += i.gram - fidelity / diagonal * i_coordinate_gram
        gram[i_count:, i_count:] += j.gram
        linear = np.concatenate([i.atoms @ i.mean, j.atoms @ j.mean]) - b_lower @ a_lower
        linear[:i_count] -= b_top @ i.coordinates / diagonal
        residual = np.sum((i.mean - j.mean) ** 2) - b_top @ b_top / diagonal - b_lower @ b_lower
        constant = max(float(i.mean @ i.mean + j.mean @ j.mean + residual / fidelity), 0)

        z = self._solve_lasso(gram, linear, constant)
        return float(np.sqrt(fidelity * max(constant + z @ (gram @ z - 2 * linear), 0)))

    def _solve_lasso(self, gram: Matrix, linear: Vector, constant: float) -> Vector:
        """Return the z (n + m,) that minimises (constant − 2 linear·z + z·gram z) / 2 + ‖z‖₁."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # ConvergenceWarning
            path = self.lasso_path(
                # With a precomputed Gram matrix, only the shape of X and the norm of y are used.
                np.zeros((1, len(linear))),
                np.sqrt([constant]),
                alphas=[1.0],
                precompute=gram,
                Xy=linear,
                selection="random",  # cyclic descent converges slowly on correlated atoms
                random_state=0,
                tol=1e-7,
                max_iter=_MIN_ITERATIONS + _EXTRA_OPERATION_BUDGET // gram.size,
                check_input=False,
            )
        weights: Vector = path[1][:, 0]
        return weights


@hookimpl
def streamrec_distance() -> type[Sanp]:
    return Sanp
