import numpy as np
import pytest
from scipy.special import ndtri

from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.evaluation.calibration import fit_site
from streamrec.evaluation.dataset import LabelledSet, build_matcher
from streamrec.evaluation.tails import ImpostorScores, fit_tail
from streamrec.recognition.calibration_files import load_threshold_model
from streamrec.recognition.thresholds import ThresholdModel
from tests.support.synthetic import build_plugins, make_labelled_sets, make_samples

FALSE_NAME_RATE = 0.001


def identify_probes(plugins, fit, gallery, probes):
    """Return the accepted name, or None, for each probe."""
    threshold_model = ThresholdModel(fit.calibration.tails, FALSE_NAME_RATE)
    matcher = build_matcher(plugins, gallery, threshold_model)
    return [getattr(matcher.match_samples(probe).accepted, "name", None) for probe in probes]


@pytest.mark.parametrize("power", [1.0, 1 / 3, -1.0])
def test_fitted_tail_extrapolates_beyond_the_data(power):
    rng = np.random.default_rng(0)
    slope = 0.12 * np.sign(power)
    dispersions = rng.uniform(0, 0.6, 40_000)
    distances = (1 + slope * rng.normal(size=40_000)) ** (1 / power) * np.exp(-0.5 * dispersions)
    tail = fit_tail("synthetic", ImpostorScores(distances, dispersions), pair_count=40_000)
    true_z_score = ((tail.compute_quantile(1e-6, 0.4) * np.exp(0.5 * 0.4)) ** power - 1) / slope
    assert true_z_score == pytest.approx(ndtri(1e-6), abs=0.4)


@pytest.mark.parametrize("distance_name", ["chisd", "fisherface"])
def test_small_gallery_calibrates_a_distance_without_a_shipped_calibration(distance_name):
    plugins = build_plugins(distance={"use": distance_name})
    gallery = make_labelled_sets(range(8), noise=0.3)
    fit = fit_site(plugins, gallery, FALSE_NAME_RATE)
    genuine_probes = [make_samples(person_id, noise=0.3, seed=5) for person_id in range(8)]
    expected_names = [enrolled.label for enrolled in gallery]
    assert identify_probes(plugins, fit, gallery, genuine_probes) == expected_names
    impostor_probes = [make_samples(person_id, noise=0.3) for person_id in range(100, 140)]
    assert not any(identify_probes(plugins, fit, gallery, impostor_probes))


def test_few_people_never_loosen_the_shipped_thresholds():
    plugins = build_plugins()
    fit = fit_site(plugins, make_labelled_sets(range(5)), FALSE_NAME_RATE)
    actual = ThresholdModel(fit.calibration.tails, FALSE_NAME_RATE).compute_thresholds(5, 0.3)
    assert actual == load_threshold_model(Config(), plugins).compute_thresholds(5, 0.3)


def test_similar_people_tighten_the_thresholds_and_are_reported():
    plugins = build_plugins()
    relatives = [
        LabelledSet(person.label, (person.samples + 1.1 * make_samples(99, 1)) / np.hypot(1, 1.1))
        for person in make_labelled_sets(range(4), noise=0.2)
    ]
    fit = fit_site(plugins, relatives, FALSE_NAME_RATE)
    assert fit.confusable_pairs
    assert not any(pair.is_duplicate for pair in fit.confusable_pairs)
    impostor_probes = [relative.samples for relative in relatives[1:]]
    assert identify_probes(plugins, fit, relatives[:1], impostor_probes) == [None] * 3


def test_duplicate_enrolment_is_reported_and_does_not_distort_the_threshold():
    plugins, gallery = build_plugins(), make_labelled_sets(range(25))
    duplicate = LabelledSet("Duplicate", make_samples(3, seed=4))
    fit = fit_site(plugins, [*gallery, duplicate], FALSE_NAME_RATE)
    duplicate_names = [pair.names for pair in fit.confusable_pairs if pair.is_duplicate]
    assert duplicate_names == [("Duplicate", "P3")]
    assert (fit.person_count, fit.has_shipped_tails) == (25, False)
    assert identify_probes(plugins, fit, gallery, [make_samples(7, seed=4)]) == ["P7"]


def test_too_few_people_are_rejected():
    plugins = build_plugins(distance={"use": "msm"})
    with pytest.raises(StreamrecError, match="at least 4 different people, not 3"):
        fit_site(plugins, make_labelled_sets(range(3)), FALSE_NAME_RATE)
