"""Manifold discriminant analysis (Wang and Chen, 2009).

It learns a linear embedding from S_between w = λ S_within w. S_within is the scatter within linear
patches, and S_between that of the differences between each sample and the nearest samples of other
people. The distance between two sets is the minimum distance between their embedded patch means.

The original paper was not available. Departures from the method as it is commonly stated:

- Patches come from the MMD paper's algorithm and defaults, not from hierarchical clustering.
- The defaults of `rivals` and `dimensions` are this implementation's.
- The embedding sets the ranking. shared/open_set.py sets the magnitudes, from the patch means
  without the embedding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, Matrix, SampleSet, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.discriminants import compute_discriminants
from streamrec_plugins.distances.shared.open_set import impose_ranking
from streamrec_plugins.distances.shared.stacked_samples import StackedSamples
from streamrec_plugins.options import validate_count
from streamrec_plugins.set_models.patches import split_into_patches


@dataclass(frozen=True)
class Mda(Distance[SampleSet]):
    """The distance between the nearest patches, in an embedding trained on the gallery."""

    rivals: int = 5
    """The number of between-class nearest neighbours for each sample."""
    dimensions: int = 70
    """The maximum dimension of the embedding."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def __post_init__(self) -> None:
        validate_count("rivals", self.rivals)
        validate_count("dimensions", self.dimensions)

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        patches_by_set = [split_into_patches(sample_set.samples) for sample_set in gallery]
        all_patches = [patch for patches in patches_by_set for patch in patches]
        patch_labels = labels.repeat([len(patches) for patches in patches_by_set])
        projection = self._train_projection(all_patches, patch_labels)
        means_by_set = [_compute_patch_means(patches) for patches in patches_by_set]
        projected_means = StackedSamples([means @ projection for means in means_by_set])
        return _Scorer(labels, projection, StackedSamples(means_by_set), projected_means)

    def _train_projection(self, patches: Sequence[Matrix], labels: Labels) -> Matrix:
        """Return (d, at most `dimensions`), from `patches` (n, d) with one label each."""
        pca_basis = AffineHull.of(np.vstack(patches)).basis
        patches = [patch @ pca_basis for patch in patches]
        within_rows = np.vstack([patch - patch.mean(axis=0) for patch in patches])
        stacked = StackedSamples(patches)
        sample_labels = labels.repeat(stacked.set_sizes)
        between_rows = []
        for patch, label in zip(patches, labels, strict=True):
            other_rows = np.flatnonzero(sample_labels != label)
            squared_distances = np.vstack(
                [chunk[:, other_rows] for chunk in stacked.iterate_squared_distances(patch)]
            )
            nearest_rows = other_rows[squared_distances.argsort(axis=1)[:, : self.rivals]]
            between_rows.extend(stacked.rows[nearest_rows] - (patch - stacked.mean)[:, None])
        discriminants = compute_discriminants(np.vstack(between_rows), within_rows, self.dimensions)
        projection: Matrix = pca_basis @ discriminants
        return projection


@dataclass(frozen=True)
class _Scorer(Scorer[SampleSet]):
    labels: Labels
    projection: Matrix
    patch_means: StackedSamples
    projected_means: StackedSamples

    def distances(self, probe: SampleSet) -> Vector:
        means = _compute_patch_means(split_into_patches(probe.samples))
        trained = self.projected_means.compute_set_distances(means @ self.projection)
        untrained = self.patch_means.compute_set_distances(means)
        return impose_ranking(trained.min(axis=0), untrained.min(axis=0), self.labels)


def _compute_patch_means(patches: Sequence[Matrix]) -> Matrix:
    return np.array([patch.mean(axis=0) for patch in patches])


@hookimpl
def streamrec_distance() -> type[Mda]:
    return Mda
