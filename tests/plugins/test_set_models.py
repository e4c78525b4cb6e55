import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks import literal
from streamrec.api import SampleSet
from streamrec_plugins.set_models.affine_hull import AffineHullModel
from streamrec_plugins.set_models.manifold import ManifoldModel
from streamrec_plugins.set_models.patches import grow_patches, split_into_patches
from streamrec_plugins.set_models.sample_set import SampleSetModel
from tests.support.set_distances import make_cluster, rngs


def compute_covariance(hull):
    return hull.basis * hull.variances @ hull.basis.T


@given(rngs, st.integers(1, 30), st.sampled_from([0.5, 0.95, 1.0]))
def test_hull_holds_the_leading_eigenvectors_of_the_covariance(rng, sample_count, energy):
    samples = make_cluster(rng, sample_count, 12)
    actual = AffineHullModel(energy=energy).fit(samples)
    expected = literal.fit_hull(samples, energy)
    assert actual.rank == expected.rank
    assert actual.mean == pytest.approx(expected.mean)
    assert compute_covariance(actual) == pytest.approx(compute_covariance(expected), abs=1e-9)


@given(rngs, st.integers(1, 300))
def test_identical_samples_have_rank_zero(rng, sample_count):
    assert AffineHullModel().fit(make_cluster(rng, 1, 3).repeat(sample_count, axis=0)).rank == 0


def test_options_cap_the_rank_and_scale_the_hull():
    samples = make_cluster(np.random.default_rng(0), 10)
    default_hull = AffineHullModel().fit(samples)
    tuned_hull = AffineHullModel(max_rank=3, unit_mean=True, variance_scale=0.1).fit(samples)
    norm = np.linalg.norm(default_hull.mean)
    assert tuned_hull.mean == pytest.approx(default_hull.mean / norm)
    assert tuned_hull.variances == pytest.approx(0.1 * default_hull.variances[:3] / norm**2)


@given(rngs)
def test_trim_removes_samples_of_another_person(rng):
    inliers, outliers = (make_cluster(rng, size, 128, 0.3) - 2 for size in (5, 3))
    samples = rng.permutation(np.vstack([inliers, outliers]))
    expected_mean = pytest.approx(inliers.mean(axis=0))
    assert AffineHullModel(trim=0.6).fit(samples).mean == expected_mean
    assert ManifoldModel(trim=0.6).fit(samples).patches[0].mean == expected_mean
    assert SampleSetModel(trim=0.6).fit(samples).samples.mean(axis=0) == expected_mean


def test_one_sample_is_kept_when_none_agree():
    assert SampleSet(np.eye(4)).agreeing(0.5).sum() == 1
    assert SampleSet(np.zeros((4, 2))).agreeing(0.5).sum() == 1


def compute_geodesic_distances(distances, neighbours):
    """The Floyd-Warshall algorithm on the nearest-neighbour graph."""
    geodesic = np.where(np.eye(len(distances)), 0, np.inf)
    for node, adjacent in enumerate(neighbours):
        geodesic[node, adjacent] = geodesic[adjacent, node] = distances[node, adjacent]
    for via in range(len(geodesic)):
        geodesic = np.minimum(geodesic, geodesic[:, [via]] + geodesic[[via]])
    return geodesic


def run_algorithm_1(distances, neighbours, theta):
    """The MMD paper's algorithm as printed, except that the seed is the densest sample left."""
    geodesic = compute_geodesic_distances(distances, neighbours)
    remaining, patches = set(range(len(distances))), set()
    while remaining:
        patch = [min(remaining, key=lambda node: distances[node, neighbours[node]].sum())]
        remaining.remove(patch[0])
        previous_size = 0
        while previous_size < len(patch):
            previous_size = len(patch)
            for candidate in [node for member in patch for node in neighbours[member]]:
                if candidate in remaining and all(
                    geodesic[candidate, member] / distances[candidate, member] < theta
                    for member in patch
                ):
                    patch.append(candidate)
                    remaining.remove(candidate)
        patches.add(frozenset(patch))
    return patches


@settings(max_examples=30)
@given(rngs, st.integers(2, 8), st.sampled_from([1.05, 1.1, 1.5]))
def test_patches_match_algorithm_1(rng, neighbour_count, theta):
    samples = rng.normal(size=(50, 3))
    distances = cdist(samples, samples)
    neighbours = distances.argsort(axis=1)[:, 1 : neighbour_count + 1]
    patch_ids = grow_patches(distances, neighbours, theta)
    actual = {frozenset(np.flatnonzero(patch_ids == patch_id)) for patch_id in set(patch_ids)}
    assert actual == run_algorithm_1(distances, neighbours, theta)


def test_a_line_is_one_patch_and_a_circle_is_several():
    steps = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    assert len(split_into_patches(np.outer(steps, [1, 2]))) == 1
    # An arc is under 1.1 times its chord up to 86 degrees.
    assert 4 <= len(split_into_patches(np.column_stack([np.cos(steps), np.sin(steps)]))) <= 8


@settings(max_examples=30)
@given(rngs, st.integers(1, 10))
def test_merged_patches_partition_the_samples_and_exceed_the_neighbour_count(rng, neighbour_count):
    samples = make_cluster(rng, 60, 5)[rng.integers(0, 60, 100)]
    patches = split_into_patches(samples, neighbour_count=neighbour_count)
    assert sorted(map(tuple, np.vstack(patches))) == sorted(map(tuple, samples))
    assert min(map(len, patches)) > neighbour_count


def test_consensus_downweights_an_outlier_in_the_mean():
    samples = np.array([[1, 0.1, 0], [1, -0.1, 0], [1, 0, 0], [0.2, 0, 1]])
    assert AffineHullModel().fit(samples).mean[2] == 0.25
    assert 0 < AffineHullModel(consensus=2).fit(samples).mean[2] < 0.03
    np.testing.assert_allclose(AffineHullModel(consensus=2).fit(samples[:1]).mean, samples[0])
