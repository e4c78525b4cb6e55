"""ProNN, AHISD and MMD against the papers' equations, and on inputs where those are undefined."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import literal
from streamrec import set_distance
from streamrec.api import Manifold
from streamrec_plugins.distances.pronn import find_largest_roots
from tests.support import orl
from tests.support.set_distances import CORE_METHODS, PreparedGallery, make_cluster, rngs

set_sizes = st.integers(2, 12)
energies = st.sampled_from([0.8, 0.95, 1.0])


@given(rngs, set_sizes, set_sizes, energies)
def test_pronn_matches_the_optimum_of_equation_12(rng, size_a, size_b, energy):
    a, b = make_cluster(rng, size_a), make_cluster(rng, size_b)
    hulls = literal.fit_hull(a, energy), literal.fit_hull(b, energy)
    expected = literal.compute_pronn(*hulls, tolerance=1e-9)
    assert set_distance(a, b, "pronn", energy=energy) == pytest.approx(expected, rel=1e-6)


@given(rngs, set_sizes, set_sizes, energies)
def test_ahisd_matches_equation_6(rng, size_a, size_b, energy):
    a, b = make_cluster(rng, size_a), make_cluster(rng, size_b)
    expected = literal.compute_ahisd(literal.fit_hull(a, energy), literal.fit_hull(b, energy))
    assert set_distance(a, b, "ahisd", energy=energy) == pytest.approx(expected, rel=1e-9)


@given(rngs, st.integers(7, 13), st.integers(7, 13), st.floats(0, 1))
def test_mmd_matches_equations_6_and_12_to_14(rng, size_a, size_b, alpha):
    """Each set is two distant clusters that are too small to split, so its patches are known."""
    a, b = (
        [make_cluster(rng, size, deviation=0.01) for _ in range(2)] for size in (size_a, size_b)
    )
    manifolds = (Manifold(tuple(map(literal.fit_hull, clusters))) for clusters in (a, b))
    expected = literal.compute_mmd(*manifolds, alpha)
    actual = set_distance(np.vstack(a), np.vstack(b), "mmd", alpha=alpha, neighbors=6)
    assert actual == pytest.approx(expected, rel=1e-7)


@given(rngs, set_sizes, set_sizes)
def test_pronn_lies_between_ahisd_and_the_distance_of_the_means(rng, size_a, size_b):
    a, b = make_cluster(rng, size_a, 12, deviation=1), make_cluster(rng, size_b, 12, deviation=1)
    mean_distance = np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))
    assert set_distance(a, b, "ahisd") - 1e-9 <= set_distance(a, b, "pronn") <= mean_distance


@settings(max_examples=10)
@given(rngs)
def test_largest_root_matches_fixed_point_iteration(rng):
    """Eigenvalues over this range give several roots."""
    eigenvalues = 10 ** rng.uniform(-6, 1, (50, 4))
    fractions = rng.dirichlet(np.full(5, 0.3), 50) * (1 - 5e-9) + 1e-9
    weights, squared_residuals = fractions[:, 1:], fractions[:, 0]
    t = np.full((50, 1), 0.5)
    for _ in range(2000):
        t = (squared_residuals + (weights * (t / (eigenvalues + t)) ** 2).sum(axis=1))[:, None] / 2
    actual = find_largest_roots(eigenvalues, weights, squared_residuals)
    assert actual == pytest.approx(t[:, 0], rel=1e-6, abs=0)


@pytest.mark.parametrize("method", CORE_METHODS)
@pytest.mark.parametrize("scale", [1e-150, 1e-20, 1e20, 1e150])
def test_feature_scale_changes_only_the_unit(method, scale):
    rng = np.random.default_rng(0)
    a, b = make_cluster(rng, 60, 200), make_cluster(rng, 9, 200)
    unit = 1 if method == "mmd" else scale
    actual = set_distance(a * scale, b * scale, method) / unit
    assert actual == pytest.approx(set_distance(a, b, method), rel=1e-9)


@pytest.mark.parametrize("method", ["pronn", "ahisd"])
def test_distance_is_invariant_to_a_large_translation(method):
    rng = np.random.default_rng(0)
    a, b = make_cluster(rng, 8), make_cluster(rng, 9)
    actual = set_distance(a + 1e8, b + 1e8, method)
    assert actual == pytest.approx(set_distance(a, b, method), rel=1e-6)


@pytest.mark.parametrize("method", ["pronn", "ahisd"])
def test_tiny_distance_between_long_lines_is_accurate(method):
    a, b = [[-9, 0, 0], [11, 0, 0]], [[0, -9, 1e-9], [0, 11, 1e-9]]
    assert set_distance(a, b, method) == pytest.approx(1e-9, rel=1e-6, abs=0)


def test_ahisd_of_parallel_hulls_is_their_offset():
    a = np.array([[0, 0, 0], [4, 0, 0], [0, 4, 0]])
    assert set_distance(a, a + np.array([1, 2, 3]), "ahisd") == pytest.approx(3)


def test_pronn_separates_distant_sets_whose_hulls_intersect():
    a, b = np.random.default_rng(0).normal(size=(2, 200, 3))
    assert set_distance(a, b + 10, "ahisd") < 1e-9
    assert set_distance(a, b + 10, "pronn") > 15


DEGENERATE_SET_FACTORIES = {
    "one sample": lambda rng: make_cluster(rng, 1, 6),
    "identical samples": lambda rng: make_cluster(rng, 1, 6).repeat(40, axis=0),
    "copies": lambda rng: make_cluster(rng, 30, 6).repeat(3, axis=0),
    "more samples than dimensions": lambda rng: make_cluster(rng, 60, 6),
    "far clusters": lambda rng: np.vstack([make_cluster(rng, 20, 6, 0.01) for _ in range(3)]),
    "opposite": lambda rng: -make_cluster(rng, 4, 6),
    "zeros": lambda rng: np.zeros((3, 6)),
}


@pytest.mark.parametrize("method", CORE_METHODS)
@given(rng=rngs, kinds=st.tuples(*[st.sampled_from(sorted(DEGENERATE_SET_FACTORIES))] * 2))
def test_degenerate_sets_give_finite_symmetric_order_invariant_distances(method, rng, kinds):
    a, b = (DEGENERATE_SET_FACTORIES[kind](rng) for kind in kinds)
    distance = set_distance(a, b, method)
    assert 0 <= distance < np.inf
    assert set_distance(b, a, method) == pytest.approx(distance, rel=1e-6, abs=1e-7)
    assert set_distance(rng.permutation(a), b, method) == pytest.approx(distance, 1e-6, 1e-7)
    assert set_distance(a, a, method) <= distance + 1e-7 or not a.any()


@pytest.mark.parametrize("method", ["pronn", "ahisd"])
def test_distance_between_two_points_is_euclidean(method):
    assert set_distance([[0.1, 0.2]] * 7, [[3.1, 4.2]], method) == pytest.approx(5)


def test_mmd_keeps_increasing_for_negative_cosines():
    angles = np.radians([0, 60, 89, 90, 91, 120, 180])
    distances = [
        set_distance([[1, 0]], [[np.cos(angle), np.sin(angle)]], "mmd") for angle in angles
    ]
    assert distances[:2] == pytest.approx([1, 2])
    assert np.all(np.diff(distances) > 0)


@pytest.mark.parametrize("probe_id", range(6))
def test_mmd_is_unbiased_for_people_with_one_photo(probe_id):
    rng = np.random.default_rng(probe_id)
    centres = 0.3 + rng.normal(size=(6, 128))

    def draw_samples(person_id, sample_count):
        return centres[person_id] + 0.6 * rng.normal(size=(sample_count, 128))

    sets = [draw_samples(person_id, 1 if person_id % 2 else 6) for person_id in range(6)]
    distances = PreparedGallery("mmd", sets).compute_distances(draw_samples(probe_id, 10))
    assert distances.argmin() == probe_id


def test_mmd_identifies_people_with_one_photo_on_real_pixels():
    """Real faces have a low intrinsic dimension, so random cosines do not approximate Eq. 12."""

    def load_pixels(subject_id):
        heads = [orl.load_head_image(subject_id, number) for number in range(1, 11)]
        return np.array([head[::2, ::2, 0].ravel() for head in heads], float)

    sets = [load_pixels(subject_id) for subject_id in orl.SUBJECT_IDS]
    enrolled = [samples[: 1 if index % 2 else 5] for index, samples in enumerate(sets)]
    gallery = PreparedGallery("mmd", enrolled)
    is_correct = [
        gallery.compute_distances(samples[5:]).argmin() == index
        for index, samples in enumerate(sets)
    ]
    assert np.mean(is_correct[::2]) >= 0.5
    assert np.mean(is_correct[1::2]) >= 0.5
