"""The papers' baseline methods, against generic solvers and known results."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.linalg import logm, subspace_angles
from scipy.optimize import minimize
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import literal
from streamrec import set_distance
from streamrec_plugins.distances.lle_kmeans import LleKmeans
from streamrec_plugins.distances.shared.discriminants import compute_lda_directions
from streamrec_plugins.distances.shared.open_set import impose_ranking
from tests.support.set_distances import (
    BASELINE_METHODS,
    CORE_METHODS,
    PreparedGallery,
    make_cluster,
    rngs,
)

limit_examples = settings(max_examples=10)


@limit_examples
@given(rngs)
def test_chisd_matches_the_distance_between_convex_hulls(rng):
    a, b = make_cluster(rng, 7, 12), make_cluster(rng, 5, 12)
    points, membership = np.vstack([a, -b]), np.repeat(np.eye(2), [7, 5], axis=1)
    solution = minimize(
        lambda weights: np.sum((weights @ points) ** 2),
        np.full(12, 0.1),
        method="SLSQP",
        bounds=[(0, 1)] * 12,
        constraints={"type": "eq", "fun": lambda weights: membership @ weights - 1},
        tol=1e-12,
    )
    assert set_distance(a, b, "chisd", energy=1) == pytest.approx(np.sqrt(solution.fun), rel=1e-4)


def test_chisd_of_overlapping_squares_is_near_zero():
    square = np.array([[0, 0], [0, 2], [2, 0], [2, 2]])
    assert set_distance(square, square + np.array([5, 0]), "chisd") == pytest.approx(3, rel=1e-4)
    assert set_distance(square, square + 1, "chisd") < 0.02


@limit_examples
@given(rngs)
def test_sanp_minimises_its_objective(rng):
    a, b = make_cluster(rng, 5, 12), make_cluster(rng, 4, 12)
    i, j = literal.fit_hull(a), literal.fit_hull(b)
    penalties = [
        0.1 * np.abs(2 * 0.01 * samples @ samples.mean(axis=0)).max() for samples in (a, b)
    ]

    def compute_smooth_terms(x):
        """`x` holds the weights' positive parts, their negative parts, and the hull coordinates."""
        weights, (v, w) = x[:9] - x[9:18], np.split(x[18:], [i.rank])
        y, z = i.mean + i.basis @ v, j.mean + j.basis @ w
        errors = np.sum((y - weights[:5] @ a) ** 2) + np.sum((z - weights[5:] @ b) ** 2)
        return np.sum((y - z) ** 2) + 0.01 * errors

    solution = minimize(
        lambda x: compute_smooth_terms(x) + np.tile(np.repeat(penalties, [5, 4]), 2) @ x[:18],
        np.zeros(18 + i.rank + j.rank),
        method="SLSQP",
        bounds=[(0, None)] * 18 + [(None, None)] * (i.rank + j.rank),
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    expected = np.sqrt(compute_smooth_terms(solution.x))
    assert set_distance(a, b, "sanp") == pytest.approx(expected, rel=1e-4)


@given(rngs)
def test_msm_averages_the_first_ten_canonical_correlations(rng):
    a, b = make_cluster(rng, 12), make_cluster(rng, 14)
    correlations = np.sort(np.cos(subspace_angles(a.T, b.T)))[-10:]
    assert set_distance(a, b, "msm", energy=1) == pytest.approx(1 - correlations.mean())


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
@limit_examples
@given(rngs)
def test_cdl_compares_matrix_logarithms(rng):
    def compute_unit_logarithm(samples):
        moments = samples.T @ samples
        logarithm = logm(np.eye(8) + moments / (0.001 * np.trace(moments)))
        return logarithm / np.linalg.norm(logarithm)

    a, b = make_cluster(rng, 5, 8), make_cluster(rng, 20, 8)
    expected = np.linalg.norm(compute_unit_logarithm(a) - compute_unit_logarithm(b))
    assert set_distance(a, b, "cdl") == pytest.approx(expected)


def test_cdl_separates_people_who_differ_only_in_covariance():
    rng = np.random.default_rng(0)

    def draw_samples(person_id):
        return rng.normal(size=(60, 6)) * np.where(np.arange(6) == person_id, 3, 1)

    labels = np.arange(12) % 4
    gallery = PreparedGallery("cdl", [draw_samples(label) for label in labels], labels)
    nearest = [gallery.compute_distances(draw_samples(label)).argmin() for label in range(4)]
    assert labels[nearest].tolist() == [0, 1, 2, 3]


@limit_examples
@given(rngs)
def test_eigenface_ranks_people_by_the_votes_of_a_generic_classifier(rng):
    sets = [rng.normal(size=(15, 8)) * 0.6 ** np.arange(8) for _ in range(4)]
    probe = rng.normal(size=(41, 8))
    pca = PCA(0.95).fit(np.vstack(sets))
    classifier = KNeighborsClassifier(1)
    classifier.fit(pca.transform(np.vstack(sets)), np.arange(4).repeat(15))
    vote_counts = np.bincount(classifier.predict(pca.transform(probe)), minlength=4)
    order = PreparedGallery("eigenface", sets).compute_distances(probe).argsort()
    assert list(vote_counts[order]) == sorted(vote_counts, reverse=True)


@limit_examples
@given(rngs)
def test_lda_directions_match_scikit_learn(rng):
    samples = np.vstack([make_cluster(rng, 40, 6) for _ in range(3)]) * np.linspace(1, 2, 6)
    labels = np.arange(3).repeat(40)
    expected = LinearDiscriminantAnalysis().fit(samples, labels).scalings_
    assert subspace_angles(compute_lda_directions(samples, labels), expected).max() < 0.02


def test_lle_kmeans_spreads_its_exemplars_along_a_curve():
    steps = np.linspace(0, 1, 200)
    helix = np.column_stack([np.cos(9 * steps), np.sin(9 * steps), 5 * steps])
    exemplars = LleKmeans(dimensions=1).select_exemplars(helix)
    assert np.sort(exemplars[:, 2]) == pytest.approx([0.5, 1.5, 2.5, 3.5, 4.5], abs=0.3)


def measure_rank1(method, draw_samples, **options):
    """Measure on eight people, with four enrolled sets and four probes each."""
    rng, labels = np.random.default_rng(0), np.arange(32) % 8
    sets = [draw_samples(rng, label) for label in labels]
    gallery = PreparedGallery(method, sets, labels, **options)
    nearest = [gallery.compute_distances(draw_samples(rng, label)).argmin() for label in labels]
    return np.mean(labels[nearest] == labels)


@pytest.mark.parametrize("method", ["mda", "fisherface"])
def test_training_learns_to_ignore_lighting(method):
    def draw_samples(rng, person_id):
        """Eight dimensions encode identity. Six with far higher variance encode lighting."""
        lighting = 5 * rng.normal(size=6) + 3 * rng.normal(size=(12, 6))
        return np.hstack([np.eye(8)[person_id] + 0.05 * rng.normal(size=(12, 8)), lighting])

    assert measure_rank1(method, draw_samples) > 0.95
    assert measure_rank1("eigenface", draw_samples) < 0.5


def test_dcc_learns_to_ignore_nuisance_dimensions():
    def draw_samples(rng, person_id):
        """Each person has a plane, which each set rotates far into six nuisance dimensions."""
        plane = np.hstack([np.eye(16)[2 * person_id :][:2], rng.normal(size=(2, 6))])
        return rng.normal(size=(12, 2)) @ plane

    assert measure_rank1("dcc", draw_samples, dimensions=14) > 0.95
    assert measure_rank1("msm", draw_samples) < 0.7


@given(rngs)
def test_imposed_ranking_sets_the_order_and_lowers_no_distance(rng):
    ranking_scores, untrained, labels = rng.random(12), rng.random(12), np.arange(12) % 4
    distances = impose_ranking(ranking_scores, untrained, labels)
    expected_order = ranking_scores.reshape(3, 4).min(axis=0).argsort()
    assert list(distances.reshape(3, 4).min(axis=0).argsort()) == list(expected_order)
    assert np.all(distances >= untrained)
    assert distances.min() == untrained[labels == expected_order[0]].min()


@pytest.mark.parametrize("method", [*CORE_METHODS, *BASELINE_METHODS])
def test_one_threshold_separates_genuine_from_impostor_probes_at_any_gallery_size(method):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(12, 128))

    def draw_samples(person_id):
        return centres[person_id] + 0.3 * rng.normal(size=(6, 128))

    genuine_distances, impostor_distances = [], []
    for person_count in 1, 2, 8:
        gallery = PreparedGallery(method, list(map(draw_samples, range(person_count))))
        for person_id in range(person_count):
            genuine_distances.append(gallery.compute_distances(draw_samples(person_id))[person_id])
        for person_id in range(8, 12):
            impostor_distances.append(gallery.compute_distances(draw_samples(person_id)).min())
    assert max(genuine_distances) < min(impostor_distances)


@pytest.mark.parametrize("method", BASELINE_METHODS)
@pytest.mark.parametrize("person_count", [1, 2, 5])
def test_one_sample_per_person_is_sufficient(method, person_count):
    rng = np.random.default_rng(0)
    *sets, impostor = rng.normal(size=(person_count + 1, 1, 64))
    gallery = PreparedGallery(method, sets)
    for person_id, samples in enumerate(sets):
        distances = gallery.compute_distances(samples + 0.1 * rng.normal(size=64))
        assert distances.argmin() == person_id
        assert distances.min() < gallery.compute_distances(impostor).min()
