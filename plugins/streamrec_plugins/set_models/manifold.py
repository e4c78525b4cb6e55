"""A set as maximal linear patches: the MMD paper's section 4.2.

patches.py partitions the samples (Eq. 10 and 11) and lists its departures from the paper. Each
patch is then fitted as in affine_hull.py.
"""

from dataclasses import dataclass

from streamrec.api import Manifold, Matrix, SetModel, hookimpl
from streamrec_plugins.options import validate_count, validate_option
from streamrec_plugins.set_models.common import HullOptions
from streamrec_plugins.set_models.patches import (
    DEFAULT_NEIGHBOUR_COUNT,
    DEFAULT_THETA,
    split_into_patches,
)


@dataclass(frozen=True)
class ManifoldModel(HullOptions, SetModel[Manifold]):
    """A nonlinear manifold, as one affine hull for each maximal linear patch."""

    theta: float = DEFAULT_THETA
    """The upper bound on geodesic distance / Euclidean distance within a patch (Eq. 11)."""
    neighbors: int = DEFAULT_NEIGHBOUR_COUNT
    """The k of the k-nearest-neighbour graph. Patches of at most k samples are merged."""

    produces = Manifold

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_option(self.theta >= 1, f"theta must be 1 or more, not {self.theta}")
        validate_count("neighbors", self.neighbors)

    def fit(self, samples: Matrix) -> Manifold:
        patches = split_into_patches(self.trim_outliers(samples), self.theta, self.neighbors)
        return Manifold(tuple(self.fit_hull(patch) for patch in patches))


@hookimpl
def streamrec_set_model() -> type[ManifoldModel]:
    return ManifoldModel
