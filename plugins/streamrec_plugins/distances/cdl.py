"""Covariance discriminative learning (Wang, Guo, Davis and Dai, 2012), with kernel discriminants.

A set is the matrix logarithm of its regularised covariance C, which is (d, d). The kernel is

    k(C₁, C₂) = trace(log C₁ · log C₂).

Kernel discriminant analysis sets the ranking, and shared/open_set.py the magnitudes.

The original paper was not available. Departures from the method as it is commonly stated:

- C holds second moments about the origin, so it is defined for one sample, and has a trace of 1.
- The untrained distance is between logarithms of unit Frobenius norm, since that norm grows with
  the sample count.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import Distance, Labels, Matrix, SampleSet, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.discriminants import compute_lda_directions
from streamrec_plugins.distances.shared.open_set import impose_ranking
from streamrec_plugins.options import validate_option


@dataclass(frozen=True)
class Cdl(Distance[SampleSet]):
    """The log-Euclidean distance between covariances, along discriminants of the gallery."""

    ridge: float = 0.001
    """Added to each eigenvalue of the covariance, as a fraction of the trace."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def __post_init__(self) -> None:
        validate_option(
            0 < self.ridge <= 1, f"ridge must be above 0 and at most 1, not {self.ridge}"
        )

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        return _Scorer(self, gallery, labels)

    def factor_log_covariance(self, samples: Matrix) -> Matrix:
        """Return R (min(n, d), d) with RᵀR = log(I + C / ridge), for `samples` (n, d)."""
        _, singular_values, directions = np.linalg.svd(samples, full_matrices=False)
        eigenvalues = (singular_values / (np.linalg.norm(singular_values) or 1)) ** 2
        factor: Matrix = directions * np.sqrt(np.log1p(eigenvalues / self.ridge))[:, None]
        return factor


class _Scorer(Scorer[SampleSet]):
    def __init__(self, method: Cdl, gallery: Sequence[SampleSet], labels: Labels) -> None:
        self.method, self.labels = method, labels
        factors = [method.factor_log_covariance(sample_set.samples) for sample_set in gallery]
        self.factor_rows = np.vstack(factors)
        self.set_starts = np.cumsum([0] + [len(factor) for factor in factors[:-1]])
        kernel = np.array([self._compute_kernel_row(factor) for factor in factors])
        self.norms = np.sqrt(kernel.diagonal())
        # Linear discriminants of kernel PCA coordinates equal kernel discriminants.
        eigenvalues, eigenvectors = np.linalg.eigh(kernel)
        is_significant = eigenvalues > 1e-12 * eigenvalues[-1]
        pca_projection = eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant])
        self.projection = pca_projection @ compute_lda_directions(kernel @ pca_projection, labels)
        self.projected = kernel @ self.projection

    def distances(self, probe: SampleSet) -> Vector:
        factor = self.method.factor_log_covariance(probe.samples)
        kernel_row = self._compute_kernel_row(factor)
        ranking_scores = np.linalg.norm(self.projected - kernel_row @ self.projection, axis=1)
        norm_products = self.norms * np.linalg.norm(np.vecdot(factor, factor))
        cosines = kernel_row / np.where(norm_products > 0, norm_products, 1)
        return impose_ranking(ranking_scores, np.sqrt((2 - 2 * cosines).clip(0)), self.labels)

    def _compute_kernel_row(self, factor: Matrix) -> Vector:
        """Return (sets,): the kernel between the set with this factor and each gallery set."""
        products = self.factor_rows @ factor.T
        traces: Vector = np.add.reduceat(np.vecdot(products, products), self.set_starts)
        return traces


@hookimpl
def streamrec_distance() -> type[Cdl]:
    return Cdl
