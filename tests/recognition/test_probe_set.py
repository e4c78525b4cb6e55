import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamrec.recognition.probe_set import ProbeParameters, ProbeSet, Sample, stack_vectors

EMPTY_PROBE = ProbeSet(ProbeParameters(max_sample_count=8), duplicate_cosine=0.95)


def fill_probe(vectors, quality_scores):
    pairs = enumerate(zip(vectors, quality_scores, strict=True))
    return EMPTY_PROBE.add_samples(
        Sample(None, vector, score, index / 10) for index, (vector, score) in pairs
    )


@given(st.lists(st.floats(0.05, 1), min_size=1, max_size=40))
def test_a_probe_is_bounded_and_holds_no_poor_sample(quality_scores):
    vectors = np.random.default_rng(0).normal(size=(len(quality_scores), 16))
    probe = fill_probe(vectors, quality_scores)
    assert min(len(quality_scores), 3) <= len(probe.samples) <= 8
    if len(probe.samples) > 3:
        assert min(sample.quality_score for sample in probe.samples) >= probe.best_quality_score / 2


def test_duplicates_do_not_evict_distinct_samples():
    views = np.eye(5)
    probe = fill_probe([*views, *[views[0]] * 50], [0.8] * 55)
    assert sorted(stack_vectors(probe.samples).argmax(axis=1)) == [0, 1, 2, 3, 4]
