"""Discriminant canonical correlations (Kim, Kittler and Cipolla, 2007).

It learns a transform T that maximises the canonical correlations between one person's subspaces,
and minimises those between different people's. Each iteration finds the canonical vectors of pairs
of sets, and solves

    S_between t = λ S_within t

for the columns of T, where each S is the scatter of the differences between those vectors.
S_between pairs each set with the nearest sets of other people. As in the ProNN paper, a person's
only set is split into two at random.

The original paper was not available, so the defaults are those in common use. Departures:

- Subspaces include the mean, as in msm.py.
- The transform sets the ranking. shared/open_set.py sets the magnitudes, from the correlations
  without the transform.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from streamrec.api import AffineHull, Distance, Labels, Matrix, SampleSet, Scorer, Vector, hookimpl
from streamrec_plugins.distances.shared.discriminants import compute_discriminants
from streamrec_plugins.distances.shared.open_set import impose_ranking
from streamrec_plugins.distances.shared.subspaces import SubspaceScorer, compute_linear_span
from streamrec_plugins.options import validate_count

_ITERATION_COUNT = 5
_MAX_BETWEEN_CLASS_PAIRS_PER_SET = 10

type _IndexPair = tuple[int, int]


@dataclass(frozen=True)
class Dcc(Distance[SampleSet]):
    """Canonical correlations between subspaces, after a transform trained on the gallery."""

    rank: int = 10
    """The maximum rank of each set's subspace."""
    dimensions: int = 150
    """The maximum output dimension of the transform."""

    accepts = SampleSet
    default_set_model = "sample_set"
    learns_from_gallery = True

    def __post_init__(self) -> None:
        validate_count("rank", self.rank)
        validate_count("dimensions", self.dimensions)

    def prepare(self, gallery: Sequence[SampleSet], labels: Labels) -> Scorer[SampleSet]:
        sets = [sample_set.samples for sample_set in gallery]
        transform = self._train_transform(sets, labels)
        bases = [self.fit_subspace(samples) for samples in sets]
        untrained_scorer = SubspaceScorer(bases, self.rank)
        trained_scorer = SubspaceScorer([orth(transform.T @ basis) for basis in bases], self.rank)
        return _Scorer(self, labels, transform, untrained_scorer, trained_scorer)

    def fit_subspace(self, samples: Matrix) -> Matrix:
        """Return an orthonormal basis (d, at most `rank`) for `samples` (n, d)."""
        return compute_linear_span(AffineHull.of(samples, max_rank=self.rank - 1))

    def _train_transform(self, sets: Sequence[Matrix], labels: Labels) -> Matrix:
        """Return T (d, at most `dimensions`)."""
        set_counts = np.bincount(labels)[labels]
        subsets_by_set = [
            _split_in_half(samples) if set_count == 1 else [samples]
            for samples, set_count in zip(sets, set_counts, strict=True)
        ]
        bases = [self.fit_subspace(subset) for subsets in subsets_by_set for subset in subsets]
        basis_labels = labels.repeat([len(subsets) for subsets in subsets_by_set])
        within_pairs, between_pairs = _select_pairs(bases, basis_labels, self.rank)
        joint_basis = orth(np.hstack(bases))
        bases = [joint_basis.T @ basis for basis in bases]
        transform: Matrix = np.eye(joint_basis.shape[1])
        for _ in range(_ITERATION_COUNT):
            normalised_bases = [_normalise_basis(basis, transform) for basis in bases]
            between_rows = _subtract_canonical_vectors(between_pairs, normalised_bases, transform)
            within_rows = _subtract_canonical_vectors(within_pairs, normalised_bases, transform)
            transform = compute_discriminants(between_rows, within_rows, self.dimensions)
            transform /= np.linalg.norm(transform, axis=0)
        # A gallery of one person has no between-class scatter, and so no discriminant.
        return joint_basis @ transform if transform.size else np.zeros((len(joint_basis), 1))


@dataclass(frozen=True)
class _Scorer(Scorer[SampleSet]):
    method: Dcc
    labels: Labels
    transform: Matrix
    untrained_scorer: SubspaceScorer
    trained_scorer: SubspaceScorer

    def distances(self, probe: SampleSet) -> Vector:
        basis = self.method.fit_subspace(probe.samples)
        ranking_scores = self.trained_scorer.distances(orth(self.transform.T @ basis))
        return impose_ranking(ranking_scores, self.untrained_scorer.distances(basis), self.labels)


def _split_in_half(samples: Matrix) -> list[Matrix]:
    return np.array_split(np.random.default_rng(0).permutation(samples), min(2, len(samples)))


def _select_pairs(
    bases: Sequence[Matrix], labels: Labels, rank: int
) -> tuple[list[_IndexPair], list[_IndexPair]]:
    """Return all within-class pairs, and each set's nearest between-class pairs."""
    scorer = SubspaceScorer(bases, rank)
    within_pairs, between_pairs = [], []
    for index, basis in enumerate(bases):
        order = scorer.distances(basis).argsort()
        is_same_person = labels[order] == labels[index]
        within_pairs += [(index, other) for other in order[is_same_person] if other != index]
        nearest_others = order[~is_same_person][:_MAX_BETWEEN_CLASS_PAIRS_PER_SET]
        between_pairs += [(index, other) for other in nearest_others]
    return within_pairs, between_pairs


def _normalise_basis(basis: Matrix, transform: Matrix) -> Matrix:
    """Return a basis P of the same subspace for which TᵀP is orthonormal."""
    _, singular_values, directions = np.linalg.svd(transform.T @ basis, full_matrices=False)
    is_significant = singular_values > 1e-8 * singular_values[:1]
    normalised: Matrix = basis @ directions[is_significant].T / singular_values[is_significant]
    return normalised


def _subtract_canonical_vectors(
    pairs: Iterable[_IndexPair], bases: Sequence[Matrix], transform: Matrix
) -> Matrix:
    """Return one row for each pair of canonical vectors: their difference, before the transform."""
    transformed = [transform.T @ basis for basis in bases]
    rows = [np.empty((0, len(transform)))]
    for i, j in pairs:
        left, _, right = np.linalg.svd(transformed[i].T @ transformed[j], full_matrices=False)
        rows.append(left.T @ bases[i].T - right @ bases[j].T)
    return np.vstack(rows)


@hookimpl
def streamrec_distance() -> type[Dcc]:
    return Dcc
