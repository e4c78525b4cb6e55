import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.config import Config
from streamrec.recognition.calibration_files import load_threshold_model
from streamrec.recognition.thresholds import ImpostorTailModel, ThresholdModel, ThresholdParameters
from streamrec.registry import load_plugins, resolve_plugin_specs

NORMAL_TAIL = ImpostorTailModel("test", power=1.0, intercept=1.0, slope=0.1, dispersion_decay=0.0)


def load_shipped_model(**sections):
    config = Config(**sections)
    return load_threshold_model(config, load_plugins(resolve_plugin_specs(config)))


@pytest.mark.parametrize("features", ["sface", "lbp", "pixels"])
@pytest.mark.parametrize("distance", ["pronn", "ahisd", "mmd"])
def test_shipped_thresholds_tighten_with_a_lower_rate_or_a_larger_gallery(features, distance):
    tails = load_shipped_model(features={"use": features}, distance={"use": distance}).tails

    @given(st.floats(1e-9, 0.4), st.integers(1, 10**5), st.floats(0, 2))
    def check_monotonicity(rate, set_count, dispersion):
        baseline = ThresholdModel(tails, rate).compute_thresholds(set_count, dispersion)
        lower_rate = ThresholdModel(tails, rate / 2).compute_thresholds(set_count, dispersion)
        larger_gallery = ThresholdModel(tails, rate).compute_thresholds(2 * set_count, dispersion)
        assert baseline.accept_distance <= baseline.plausible_distance
        assert lower_rate.accept_distance < baseline.accept_distance
        assert larger_gallery.accept_distance < baseline.accept_distance

    check_monotonicity()


def test_threshold_model_is_picklable():
    assert pickle.loads(pickle.dumps(load_shipped_model())) == load_shipped_model()


def test_parameters_control_calibrated_thresholds():
    parameters = ThresholdParameters(
        effective_test_count=2, margin_ratio=0.5, plausible_rate_factor=20
    )
    model = ThresholdModel((NORMAL_TAIL,), false_name_rate=0.5, parameters=parameters)
    # The probability is 0.5 / (10 sets × 2 tests) = 0.025, at z = -1.96. 20 times that is at z = 0.
    expected = (0.804, 1.0, 0.402)
    assert model.compute_thresholds(10, dispersion=0) == pytest.approx(expected, abs=1e-4)


def test_parameters_control_fixed_thresholds():
    parameters = ThresholdParameters(margin_ratio=0.25, fixed_plausible_factor=1.5)
    model = ThresholdModel(fixed_threshold=2.0, parameters=parameters)
    assert model.compute_thresholds(10, dispersion=0) == (2.0, 3.0, 0.5)
