"""A gallery as one matrix of samples, for the methods that compare single samples."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamrec.api import Labels, Matrix, SampleSet, Scorer, Vector
from streamrec_plugins.distances.shared.open_set import impose_ranking

_MAX_CHUNK_ELEMENTS = 2**21


class StackedSamples:
    """The samples of several sets, concatenated into `rows` (total samples, d) and centred."""

    def __init__(self, sets: Sequence[Matrix]) -> None:
        self.set_sizes = np.array([len(samples) for samples in sets])
        rows = np.vstack(sets)
        self.mean = rows.mean(axis=0)  # centring avoids cancellation in ‖x‖² − 2x·y + ‖y‖²
        self.rows = rows - self.mean
        self.squared_norms = np.vecdot(self.rows, self.rows)

    def iterate_squared_distances(self, samples: Matrix) -> Iterator[Matrix]:
        """Yield (chunk size, rows) squared distances, for consecutive chunks of `samples`."""
        chunk_size = _MAX_CHUNK_ELEMENTS // len(self.rows) + 1
        for start in range(0, len(samples), chunk_size):
            chunk = samples[start : start + chunk_size] - self.mean
            yield self.squared_norms - (2 * chunk) @ self.rows.T + np.vecdot(chunk, chunk)[:, None]

    def compute_set_distances(self, samples: Matrix) -> Matrix:
        """Return (samples, sets): the distance from each sample to each set's nearest row."""
        set_starts = self.set_sizes.cumsum() - self.set_sizes
        minima = [
            np.minimum.reduceat(squared_distances, set_starts, axis=1)
            for squared_distances in self.iterate_squared_distances(samples)
        ]
        distances: Matrix = np.sqrt(np.vstack(minima).clip(0))
        return distances


class VotingScorer(Scorer[SampleSet]):
    """Ranks people by a majority vote of the probe samples' nearest neighbours.

    Neighbours are found after `projection` (d, components), if given. The untrained distance is
    the probe samples' mean distance to the set's nearest sample, without the projection.
    """

    def __init__(
        self, gallery: Sequence[Matrix], labels: Labels, projection: Matrix | None = None
    ) -> None:
        self.labels, self.projection = labels, projection
        self.unprojected = self.projected = StackedSamples(gallery)
        if projection is not None:
            self.projected = StackedSamples([samples @ projection for samples in gallery])

    def distances(self, probe: SampleSet) -> Vector:
        set_distances = voting_distances = self.unprojected.compute_set_distances(probe.samples)
        if self.projection is not None and self.projection.size:
            voting_distances = self.projected.compute_set_distances(probe.samples @ self.projection)
        nearest_labels = self.labels[voting_distances.argmin(axis=1)]
        vote_counts = np.bincount(nearest_labels, minlength=self.labels.max() + 1)
        ranking_scores = -vote_counts[self.labels].astype(float)
        return impose_ranking(ranking_scores, set_distances.mean(axis=0), self.labels)
