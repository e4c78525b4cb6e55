"""Packs affine hulls of mixed ranks into batches for vectorised operations."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Labels, Matrix, Vector

_MAX_BATCH_ELEMENTS = 2**18
"""A batch of this size fits the CPU cache, and bounds the size of temporary arrays."""
_MIN_BATCH_SIZE = 64
"""With fewer hulls, call overhead outweighs the padding that is saved."""


@dataclass(frozen=True, eq=False)
class HullBatch:
    """Some of a gallery's hulls, zero-padded to the largest rank among them."""

    gallery_indices: Labels
    """(hulls,)."""
    ranks: Labels
    """(hulls,), before padding."""
    means: Matrix
    """(hulls, d)."""
    directions: Matrix
    """(hulls, rank, d)."""
    standard_deviations: Matrix
    """(hulls, rank)."""

    def compute_cosines(self, basis: Matrix) -> Matrix:
        """Return (hulls, rank, k): the dot products of the directions with `basis` (d, k)."""
        hull_count, rank, dimensions = self.directions.shape
        rows = self.directions.reshape(hull_count * rank, dimensions)
        cosines: Matrix = rows @ np.ascontiguousarray(basis)
        return cosines.reshape(hull_count, rank, basis.shape[1])


def batch_hulls(hulls: Sequence[AffineHull]) -> Iterator[HullBatch]:
    """Yield batches in descending order of rank, which minimises padding."""
    ranks = np.array([hull.rank for hull in hulls], dtype=np.intp)
    pending = np.argsort(-ranks, kind="stable")
    while len(pending):
        max_rank = ranks[pending[0]]
        elements_per_hull = (max_rank + 1) * len(hulls[0].mean)
        same_rank_count = int(np.count_nonzero(ranks[pending] == max_rank))
        batch_size = min(
            _MAX_BATCH_ELEMENTS // elements_per_hull + 1, max(same_rank_count, _MIN_BATCH_SIZE)
        )
        indices, pending = pending[:batch_size], pending[batch_size:]
        yield _build_batch([hulls[index] for index in indices.tolist()], indices, ranks[indices])


def _build_batch(hulls: Sequence[AffineHull], gallery_indices: Labels, ranks: Labels) -> HullBatch:
    is_direction = np.arange(ranks[0]) < ranks[:, None]
    means = np.array([hull.mean for hull in hulls], dtype=np.float64)
    directions = np.zeros((*is_direction.shape, means.shape[1]))
    directions[is_direction] = np.concatenate([hull.basis.T for hull in hulls])
    standard_deviations = np.zeros(is_direction.shape)
    standard_deviations[is_direction] = np.sqrt(np.concatenate([hull.variances for hull in hulls]))
    return HullBatch(gallery_indices, ranks, means, directions, standard_deviations)


def map_batches(batches: Iterable[HullBatch], function: Callable[[HullBatch], Vector]) -> Vector:
    """Return (hulls,): the values of `function` on all batches, in gallery order."""
    indices, values = zip(
        *((batch.gallery_indices, function(batch)) for batch in batches), strict=True
    )
    ordered_values: Vector = np.concatenate(values)[np.concatenate(indices).argsort()]
    return ordered_values
