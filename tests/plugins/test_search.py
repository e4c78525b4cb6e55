"""Batched and pruned gallery searches give the same results as pairwise comparison."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec import set_distance
from streamrec_plugins.distances.shared.pronn_bounds import LowerBounds
from tests.support.set_distances import CORE_METHODS, PreparedGallery, make_cluster, rngs


def make_mixed_size_sets(rng, set_count, dimensions=40, deviation=0.5):
    sizes = rng.integers(1, 9, set_count)
    return [make_cluster(rng, size, dimensions, deviation) for size in sizes]


@pytest.mark.parametrize("method", [*CORE_METHODS, "msm"])
def test_mixed_ranks_over_several_batches_match_pairwise_distances(method):
    rng = np.random.default_rng(0)
    sets, probe = make_mixed_size_sets(rng, 40, 2000), make_cluster(rng, 5, 2000)
    expected = [set_distance(probe, samples, method) for samples in sets]
    actual = PreparedGallery(method, sets).compute_distances(probe)
    assert actual == pytest.approx(expected, rel=1e-7)


@given(
    rngs,
    st.sampled_from([1e-6, 0.1, 1, 5]),
    st.sampled_from([1e-60, 1e-21, 1e-8, 1, 1e18, 1e60]),
    st.sampled_from([0, 1e3]),
)
def test_lower_bounds_hold_at_any_deviation_scale_and_offset(rng, deviation, scale, offset):
    sets = [
        (samples + offset) * scale for samples in make_mixed_size_sets(rng, 20, deviation=deviation)
    ]
    gallery = PreparedGallery("pronn", sets)
    bounds = LowerBounds(gallery.models).compute_bounds(gallery.models[0])
    assert np.all(bounds <= gallery.compute_distances(sets[0]))


@pytest.mark.parametrize("method", ["pronn", "mmd"])
@settings(max_examples=30)
@given(rng=rngs, person_count=st.integers(1, 4), deviation=st.sampled_from([0.1, 1, 3]))
def test_pruning_finds_the_same_people_at_the_same_distances(method, rng, person_count, deviation):
    probe, *sets = make_mixed_size_sets(rng, 81, deviation=deviation)
    gallery = PreparedGallery(method, sets, labels=rng.integers(0, 12, 80))

    def rank_people(distances):
        minima = [distances[gallery.labels == label].min(initial=np.inf) for label in range(12)]
        return list(np.argsort(minima)[:person_count]), np.sort(minima)[:person_count]

    labels, distances = rank_people(gallery.search_nearest(probe, person_count))
    expected_labels, expected_distances = rank_people(gallery.compute_distances(probe))
    assert labels == expected_labels
    assert distances == pytest.approx(expected_distances, rel=1e-9)


@pytest.mark.parametrize("method", ["pronn", "mmd"])
def test_pruning_skips_most_of_a_large_gallery(method):
    rng = np.random.default_rng(0)
    probe, *sets = (make_cluster(rng, 5, 128) for _ in range(1001))
    assert np.isfinite(PreparedGallery(method, sets).search_nearest(probe, 2)).sum() < 200
