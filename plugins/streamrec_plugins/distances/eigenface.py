"""Eigenfaces (Turk and Pentland, 1991) with a majority vote, as the MMD paper runs them.

Samples are projected onto the (d, components) PCA basis of all gallery samples. The original paper
was not available. Departure: the vote sets only the ranking, and shared/open_set.py the magnitudes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamrec.api import AffineHull, Distance, Labels, SampleSet, Scorer, hookimpl
from streamrec_plugins.distances.shared.stacked_samples import VotingScorer
from streamrec_plugins.options import validate_energy


@dataclass(frozen=True)
class Eigenface(Distance[SampleSet]):
    """Each sample votes for its nearest neighbour among the gallery's principal components."""

    energy: float = 0.95
    """The fraction of the gallery's variance that is retained."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def __post_init__(self) -> None:
        validate_energy(self.energy)

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        sets = [sample_set.samples for sample_set in gallery]
        return VotingScorer(sets, labels, AffineHull.of(np.vstack(sets), self.energy).basis)


@hookimpl
def streamrec_distance() -> type[Eigenface]:
    return Eigenface
