"""Fisherfaces (Belhumeur, Hespanha and Kriegman, 1997) with a majority vote, as in the MMD paper.

Samples are projected onto the (d, at most people − 1) solutions of S_between w = λ S_within w.

The original paper was not available. Departures from the MMD paper's account:

- A small ridge makes S_within invertible, where the paper drops principal components. The ridge
  also works with one sample per person.
- The vote sets only the ranking, and shared/open_set.py the magnitudes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, SampleSet, Scorer, hookimpl
from streamrec_plugins.distances.shared.discriminants import compute_lda_directions
from streamrec_plugins.distances.shared.stacked_samples import VotingScorer


@dataclass(frozen=True)
class Fisherface(Distance[SampleSet]):
    """Each sample votes for its nearest neighbour along the gallery's linear discriminants."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        sets = [sample_set.samples for sample_set in gallery]
        all_samples = np.vstack(sets)
        sample_labels = labels.repeat([len(samples) for samples in sets])
        pca_basis = AffineHull.of(all_samples).basis
        projection = pca_basis @ compute_lda_directions(all_samples @ pca_basis, sample_labels)
        return VotingScorer(sets, labels, projection)


@hookimpl
def streamrec_distance() -> type[Fisherface]:
    return Fisherface
