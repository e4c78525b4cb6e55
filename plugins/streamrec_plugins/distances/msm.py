"""The mutual subspace method (Yamaguchi, Fukui and Maeda, 1998), as the MMD paper runs it.

The distance is 1 − the mean of the first canonical correlations (the MMD paper's Eq. 8 and 9).

The original paper was not available. Departures from the MMD paper's account:

- A set's subspace spans its principal directions and its mean, so one sample has rank 1, not 0.
- For unequal ranks, the mean is normalised as `SubspaceScorer` describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from streamrec.api import AffineHull, Distance, Labels, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.subspaces import SubspaceScorer, compute_linear_span
from streamrec_plugins.options import validate_count


@dataclass(frozen=True)
class Msm(Distance[AffineHull]):
    """1 minus the mean of the first canonical correlations between two subspaces."""

    correlations: int = 10
    """The maximum number of canonical correlations to average."""

    accepts = AffineHull
    default_set_model = "affine_hull"

    def __post_init__(self) -> None:
        validate_count("correlations", self.correlations)

    def prepare(self, gallery: Sequence[AffineHull], labels: Labels) -> Scorer[AffineHull]:
        bases = [compute_linear_span(hull) for hull in gallery]
        return _Scorer(SubspaceScorer(bases, self.correlations))


@dataclass(frozen=True)
class _Scorer(Scorer[AffineHull]):
    subspace_scorer: SubspaceScorer

    def distances(self, probe: AffineHull) -> Vector:
        return self.subspace_scorer.distances(compute_linear_span(probe))


@hookimpl
def streamrec_distance() -> type[Msm]:
    return Msm
