import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.errors import StreamrecError
from streamrec.evaluation.contamination import CONTAMINATIONS
from streamrec.evaluation.dataset import Dataset, LabelledSet
from streamrec.evaluation.folds import EvaluationProtocol, Fold, make_folds
from streamrec.evaluation.metrics import compute_rate_upper_bound, find_threshold_at_fpir
from streamrec.evaluation.scoring import score_fold, summarise_scores
from tests.support.synthetic import build_plugins, make_labelled_sets, make_samples


def make_photo_dataset(photo_counts):
    """Each sample is (person id, photo index), so that tests can trace it."""
    sets = []
    for person_id, photo_count in enumerate(photo_counts):
        samples = np.array([(person_id, index) for index in range(photo_count)], float)
        sets.append(LabelledSet(str(person_id), samples, is_ungrouped=True))
    return Dataset(tuple(sets))


def make_single_fold(dataset, **options):
    (fold,) = make_folds(dataset, EvaluationProtocol(fold_count=1, **options))
    return fold


def list_samples(sets):
    return [tuple(sample) for labelled_set in sets for sample in labelled_set.samples]


@given(st.lists(st.integers(1, 50), min_size=1, max_size=6), st.none() | st.integers(1, 8))
def test_no_photo_is_used_twice_in_a_fold(photo_counts, max_set_size):
    fold = make_single_fold(make_photo_dataset([2, *photo_counts]), max_set_size=max_set_size)
    samples = list_samples(fold.gallery + fold.probes)
    assert len(samples) == len(set(samples))
    assert max_set_size or len(samples) == 2 + sum(photo_counts)
    assert len(fold.gallery) == 1 + sum(count > 1 for count in photo_counts)


def test_folds_differ_from_each_other_and_are_reproducible_from_the_seed():
    def make_galleries(seed):
        folds = make_folds(make_photo_dataset([10, 10]), EvaluationProtocol(2, seed))
        return [list_samples(fold.gallery) for fold in folds]

    assert make_galleries(1) == make_galleries(1) != make_galleries(2)
    assert make_galleries(1)[0] != make_galleries(1)[1]


def test_youtube_protocol_uses_three_gallery_sets_and_six_probes():
    dataset = Dataset(tuple(make_labelled_sets(range(4), sets_per_person=12)))
    fold = make_single_fold(dataset, gallery_sets_per_person=3, max_probes_per_person=6)
    assert (len(fold.gallery), len(fold.probes)) == (12, 24)


def test_impostors_are_held_out_of_the_gallery():
    fold = make_single_fold(make_photo_dataset([4] * 10), impostor_fraction=0.3)
    enrolled_labels = {enrolled.label for enrolled in fold.gallery}
    assert len({probe.label for probe in fold.probes} - enrolled_labels) == 3


@pytest.mark.parametrize("photo_counts", [[], [9], [1, 1, 1]])
def test_too_little_data_is_rejected(photo_counts):
    with pytest.raises(StreamrecError, match="too little"):
        list(make_folds(make_photo_dataset(photo_counts), EvaluationProtocol()))


@pytest.mark.parametrize(
    ("name", "gallery_count", "probe_count"),
    [("gallery-1", 1, 0), ("probe-2", 0, 2), ("both-3", 3, 3)],
)
def test_outliers_come_from_every_other_class_of_the_same_split(name, gallery_count, probe_count):
    clean_fold = make_single_fold(make_photo_dataset([10] * 4))
    fold = CONTAMINATIONS[name].contaminate_fold(clean_fold, None, seed=0)
    for sets, outlier_count in (fold.gallery, gallery_count), (fold.probes, probe_count):
        for labelled_set in sets:
            expected = [5 if label == labelled_set.label else outlier_count for label in "0123"]
            person_ids = labelled_set.samples[:, 0].astype(int)
            assert np.bincount(person_ids, minlength=4).tolist() == expected
    assert not set(list_samples(fold.gallery)) & set(list_samples(fold.probes))


def test_false_detections_are_28_percent_of_each_set():
    clean_fold = make_single_fold(make_photo_dataset([36, 36]))
    false_detections = np.full((3, 2), -1.0)
    fold = CONTAMINATIONS["false-detections"].contaminate_fold(clean_fold, false_detections, seed=0)
    sets = fold.gallery + fold.probes
    assert {np.mean(labelled_set.samples[:, 0] < 0) for labelled_set in sets} == {0.28}


@given(st.lists(st.floats(0, 9), min_size=1), st.floats(0, 0.5))
def test_threshold_never_exceeds_the_requested_fpir(impostor_distances, fpir):
    threshold = find_threshold_at_fpir(impostor_distances, fpir)
    assert np.mean(np.array(impostor_distances) <= threshold) <= fpir + 1e-12


def test_rate_upper_bound_follows_the_rule_of_three():
    assert compute_rate_upper_bound(0, 3000) == pytest.approx(0.001, rel=0.01)
    assert compute_rate_upper_bound(5, 5) == 1


def test_mislabelled_probe_is_a_miss_and_the_others_have_a_latency():
    stream_times = np.arange(8) / 10
    probes = [
        LabelledSet(f"P{person_id}", make_samples(person_id, 8, seed=1), stream_times)
        for person_id in range(3)
    ]
    mislabelled_probe = LabelledSet("P3", make_samples(0, seed=2))
    fold = Fold(tuple(make_labelled_sets(range(4))), (*probes, mislabelled_probe))
    result = summarise_scores([score_fold(build_plugins(), fold, fpir=0.25)], fpir=0.25)
    assert (result.rank1, result.tpir) == (0.75, 0.75)
    assert (result.median_latency_samples, result.median_latency_seconds) == (3, 0.2)
    assert result.configured_tpir is None
