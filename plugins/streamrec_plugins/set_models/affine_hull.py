"""A set as an affine hull with a Gaussian on it: the ProNN paper's Eq. 2 and 7.

    H = {μ + Uv},   Σ = (1/n) Σₖ (xₖ − μ)(xₖ − μ)ᵀ

U is (d, rank) and holds the leading eigenvectors of Σ. Their eigenvalues are the hull's variances.
The options other than `energy` are departures from the paper, and are off by default.
"""

from dataclasses import dataclass

from streamrec.api import AffineHull, Matrix, SetModel, hookimpl
from streamrec_plugins.set_models.common import HullOptions


@dataclass(frozen=True)
class AffineHullModel(HullOptions, SetModel[AffineHull]):
    """One affine hull: the samples' mean, principal directions and variances."""

    produces = AffineHull

    def fit(self, samples: Matrix) -> AffineHull:
        return self.fit_hull(self.trim_outliers(samples))


@hookimpl
def streamrec_set_model() -> type[AffineHullModel]:
    return AffineHullModel
