"""The affine hull distance of Cevikalp and Triggs, as in the ProNN paper's Eq. 3 to 6.

With U = (Uᵢ, −Uⱼ), the two hulls' bases side by side,

    distance = min ‖Uv + μᵢ − μⱼ‖,   at   v = (UᵀU)⁻¹ Uᵀ(μⱼ − μᵢ).   (Eq. 5 and 6)

Departure from the paper: UᵀU is singular where the hulls share a direction, so a ridge just above
rounding error is added.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.hull_batches import HullBatch, batch_hulls, map_batches

_RIDGE = 1e-13


@dataclass(frozen=True)
class Ahisd(Distance[AffineHull]):
    """The distance between the nearest points of two affine hulls."""

    accepts = AffineHull
    default_set_model = "affine_hull"

    def prepare(self, gallery: Sequence[AffineHull], labels: Labels) -> Scorer[AffineHull]:
        return _Scorer(tuple(batch_hulls(gallery)))


@dataclass(frozen=True)
class _Scorer(Scorer[AffineHull]):
    batches: tuple[HullBatch, ...]

    def distances(self, probe: AffineHull) -> Vector:
        return map_batches(self.batches, partial(_compute_distances, probe))


def _compute_distances(probe: AffineHull, batch: HullBatch) -> Vector:
    """Return (hulls,). Projecting out the probe's directions eliminates its unknowns from Eq. 6."""
    offsets = batch.means - probe.mean
    cosines = batch.compute_cosines(probe.basis)
    gram = (1 + _RIDGE) * np.eye(cosines.shape[1]) - cosines @ cosines.mT
    right_side = np.matvec(batch.directions, offsets) - np.matvec(cosines, offsets @ probe.basis)
    offsets -= np.vecmat(np.linalg.solve(gram, right_side[..., None])[..., 0], batch.directions)
    offsets -= offsets @ probe.basis @ probe.basis.T
    distances: Vector = np.sqrt(np.vecdot(offsets, offsets))
    return distances


@hookimpl
def streamrec_distance() -> type[Ahisd]:
    return Ahisd
