import json

import pytest

from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.recognition.calibration_files import (
    Calibration,
    describe_method,
    get_site_calibration_directory,
    load_threshold_model,
    read_calibration,
)
from streamrec.recognition.thresholds import ImpostorTailModel
from streamrec.registry import load_plugins, resolve_plugin_specs


def load_model(**sections):
    config = Config(**sections)
    return load_threshold_model(config, load_plugins(resolve_plugin_specs(config)))


def test_options_that_affect_no_distance_keep_the_calibration():
    expected = load_model(distance={"use": "mmd"})
    assert load_model(distance={"use": "mmd", "alpha": 0.5}) == expected
    assert load_model(distance={"use": "mmd"}, detector={"min_score": 0.7}) == expected


def test_changed_option_is_rejected_with_its_name_and_the_fixes():
    with pytest.raises(StreamrecError, match=r"\[set_model\] variance_scale.*calibrate.*threshold"):
        load_model(set_model={"variance_scale": 1.0})


def test_uncalibrated_method_requires_a_fixed_threshold():
    with pytest.raises(StreamrecError, match="no calibration for 'sface' with 'msm'"):
        load_model(distance={"use": "msm"})
    model = load_model(distance={"use": "msm"}, decision={"threshold": 0.4})
    assert model.compute_thresholds(1000, 0.3).accept_distance == 0.4


def test_site_calibration_applies_only_to_its_own_options():
    shipped_model = load_model()
    config = Config(set_model={"max_rank": 2})
    method = describe_method(load_plugins(resolve_plugin_specs(config)))
    tails = (ImpostorTailModel("site", 1.0, 1.2, 0.1, 0.0),)
    Calibration(method, tails).save_file(get_site_calibration_directory(config))
    assert load_model(set_model={"max_rank": 2}).tails == tails
    assert load_model() == shipped_model


@pytest.mark.parametrize("text", ["", "{", '{"method": {}, "tails": []}'])
def test_damaged_calibration_is_reported_with_its_path(text):
    directory = get_site_calibration_directory(Config())
    directory.mkdir(parents=True)
    (directory / "sface-pronn.json").write_text(text)
    with pytest.raises(StreamrecError, match=r"sface-pronn\.json is damaged"):
        load_model()


def test_calibration_file_format_is_stable(tmp_path):
    method = {"[features] use": "lbp", "[distance] use": "mmd"}
    tail = ImpostorTailModel(
        "site", power=1.0, intercept=1.2, slope=0.1, dispersion_decay=0.3, self_distance=0.4
    )
    calibration = Calibration(method, (tail,))
    path = calibration.save_file(tmp_path)
    assert path == tmp_path / "lbp-mmd.json"
    assert json.loads(path.read_text()) == {
        "method": method,
        "tails": [
            {
                "population": "site",
                "power": 1.0,
                "centre": 1.2,
                "slope": 0.1,
                "shrink": 0.3,
                "origin": 0.4,
            }
        ],
    }
    assert read_calibration(tmp_path, method) == calibration
