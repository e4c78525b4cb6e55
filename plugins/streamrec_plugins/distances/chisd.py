"""The convex hull distance of Cevikalp and Triggs, "Face Recognition Based on Image Sets" (2010).

For samples Xᵢ (n, d) and Xⱼ (m, d), and non-negative weights α and β that each sum to 1,

    distance = min ‖αXᵢ − βXⱼ‖.

This is the dual of a linear SVM, whose penalty C bounds each weight and so the effect of an
outlier. The defaults are those in the ProNN paper.

The original paper was not available. Choices of this implementation:

- Each set is projected onto its own principal directions.
- The penalty applies to points scaled to an RMS radius of 1, so it is independent of their unit.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, Matrix, SampleSet, Scorer, Vector, hookimpl
from streamrec_plugins.options import validate_energy, validate_option

_MAX_ITERATIONS = 2_500
"""Only large hulls that nearly intersect need more. Their distance is then about 2% too large."""


@dataclass(frozen=True)
class Chisd(Distance[SampleSet]):
    """The distance between the nearest points of two convex hulls."""

    energy: float = 0.95
    """The fraction of each set's variance that is retained."""
    penalty: float = 100.0
    """The SVM's C. A lower value shrinks hulls that are close together."""

    accepts = SampleSet
    default_set_model = "sample_set"

    def __post_init__(self) -> None:
        validate_energy(self.energy)
        validate_option(self.penalty > 0, f"penalty must be above 0, not {self.penalty}")

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        return _Scorer(self, gallery)


class _Scorer(Scorer[SampleSet]):
    def __init__(self, method: Chisd, gallery: Sequence[SampleSet]) -> None:
        from sklearn.svm import SVC  # slow to import, and `streamrec plugins` imports this module

        self.svm = SVC(C=method.penalty, kernel="precomputed", tol=1e-4, max_iter=_MAX_ITERATIONS)
        self.energy = method.energy
        self.gallery = [self._project_samples(sample_set.samples) for sample_set in gallery]

    def distances(self, probe: SampleSet) -> Vector:
        projected = self._project_samples(probe.samples)
        return np.array([self._compute_distance(projected, enrolled) for enrolled in self.gallery])

    def _project_samples(self, samples: Matrix) -> Matrix:
        """Return `samples` (n, d) projected onto their affine hull, still as (n, d)."""
        hull = AffineHull.of(samples, self.energy)
        projected: Matrix = hull.mean + (samples - hull.mean) @ hull.basis @ hull.basis.T
        return projected

    def _compute_distance(self, probe: Matrix, enrolled: Matrix) -> float:
        points = np.vstack([probe, enrolled]) - probe[0]
        points -= points.mean(axis=0)
        radius = float(np.sqrt(np.vecdot(points, points).mean()))
        if radius == 0:
            return 0.0
        points /= radius
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # ConvergenceWarning
            svm = self.svm.fit(points @ points.T, np.arange(len(points)) < len(probe))
        # The dual coefficients are signed by class, and both classes have the same absolute sum.
        weights = svm.dual_coef_[0] * 2 / np.abs(svm.dual_coef_).sum()
        return radius * float(np.linalg.norm(weights @ points[svm.support_]))


@hookimpl
def streamrec_distance() -> type[Chisd]:
    return Chisd
