"""Exemplars by locally linear embedding and k-means (Hadid and Pietikäinen, 2004), with a vote.

It follows the MMD paper's account, since the original paper was not available. Choices of this
implementation:

- The embedding's defaults.
- An exemplar is the sample nearest to its cluster's centroid.
- The vote sets only the ranking, and shared/open_set.py the magnitudes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import Distance, Labels, Matrix, SampleSet, Scorer, hookimpl
from streamrec_plugins.distances.shared.stacked_samples import VotingScorer
from streamrec_plugins.options import validate_count


@dataclass(frozen=True)
class LleKmeans(Distance[SampleSet]):
    """Each sample votes for its nearest neighbour among a few exemplars of each enrolled set."""

    exemplars: int = 5
    """The number of exemplars for each enrolled set."""
    neighbors: int = 12
    """The number of neighbours from which the embedding reconstructs each sample."""
    dimensions: int = 5
    """The dimension of the embedding."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def __post_init__(self) -> None:
        validate_count("exemplars", self.exemplars)
        validate_count("neighbors", self.neighbors)
        validate_count("dimensions", self.dimensions)

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        exemplar_sets = [self.select_exemplars(sample_set.samples) for sample_set in gallery]
        return VotingScorer(exemplar_sets, labels)

    def select_exemplars(self, samples: Matrix) -> Matrix:
        """Return at most `exemplars` rows of `samples` (n, d)."""
        if len(samples) > self.exemplars:
            samples = np.unique(samples, axis=0)  # also sorts, so the sample order has no effect
        if len(samples) <= self.exemplars:
            return samples
        # Slow to import, and `streamrec plugins` imports this module.
        from sklearn.cluster import KMeans
        from sklearn.manifold import locally_linear_embedding

        embedded, _ = locally_linear_embedding(
            samples,
            n_neighbors=min(self.neighbors, len(samples) - 1),
            n_components=min(self.dimensions, len(samples) - 1, samples.shape[1]),
            eigen_solver="dense",
        )
        kmeans = KMeans(self.exemplars, n_init=3, random_state=0)
        centroid_distances = kmeans.fit_transform(embedded)
        exemplars: Matrix = samples[np.unique(centroid_distances.argmin(axis=0))]
        return exemplars


@hookimpl
def streamrec_distance() -> type[LleKmeans]:
    return LleKmeans
