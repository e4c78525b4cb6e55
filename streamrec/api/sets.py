"""The types that the built-in set models produce, for any distance to accept."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamrec.api.values import Matrix, Vector

_EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class SampleSet:
    """The unmodified samples, of shape (n, dimensions)."""

    samples: Matrix

    def directions(self) -> Matrix:
        """Return the samples scaled to unit length. A zero vector stays zero."""
        norms = np.sqrt(np.vecdot(self.samples, self.samples))[:, None]
        directions: Matrix = self.samples / np.where(norms > 0, norms, 1)
        return directions

    def agreeing(self, cosine: float) -> NDArray[np.bool_]:
        """Return a mask of the largest group with a similarity of at least `cosine` to one sample.

        At least one element is true.
        """
        directions = self.directions()
        cosines = directions @ directions.T
        if cosines.min() >= cosine:  # as in nearly every set of a large gallery
            return np.ones(len(cosines), dtype=bool)
        np.fill_diagonal(cosines, np.inf)
        is_similar: NDArray[np.bool_] = cosines >= cosine
        np.fill_diagonal(cosines, 0)
        # Break ties by the summed similarity, so that the result does not depend on sample order.
        centre_index = np.lexsort((np.vecdot(cosines, is_similar), is_similar.sum(axis=1)))[-1]
        return is_similar[centre_index, :]


@dataclass(frozen=True, eq=False)
class AffineHull:
    """The points `mean + basis @ v`. At rank 0 it is a single point."""

    mean: Vector
    basis: Matrix
    """Of shape (dimensions, rank), with orthonormal columns."""
    variances: Vector
    """The variance along each column of `basis`: positive, in descending order."""

    @property
    def rank(self) -> int:
        return len(self.variances)

    @classmethod
    def of(cls, samples: Matrix, energy: float = 1.0, max_rank: int | None = None) -> Self:
        """Fit the fewest principal directions that explain the variance fraction `energy`."""
        samples = np.asarray(samples, dtype=np.float64)
        sample_count, dimension_count = samples.shape
        mean = samples.sum(axis=0) / sample_count
        if sample_count == 1:
            return cls(mean, np.empty((dimension_count, 0)), np.empty(0))
        basis, singular_values, _ = np.linalg.svd((samples - mean).T, full_matrices=False)
        scale = singular_values[0] + np.abs(mean).max() * sample_count
        rounding_error = _EPSILON * max(sample_count, dimension_count) * scale
        variances = singular_values[singular_values > rounding_error] ** 2 / sample_count
        if energy < 1 and len(variances):
            cumulative_variances = variances.cumsum()
            rank = cumulative_variances.searchsorted(energy * cumulative_variances[-1]) + 1
            variances = variances[:rank]
        variances = variances[:max_rank]
        return cls(mean, basis[:, : len(variances)].copy(order="F"), variances)


@dataclass(frozen=True, eq=False)
class Manifold:
    """A nonlinear set, approximated by one or more local affine patches."""

    patches: tuple[AffineHull, ...]
