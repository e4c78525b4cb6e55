"""Pins stored plugin identities. The expected values were computed by the first release."""

import pytest

from streamrec.config import Config
from streamrec.recognition.calibration_files import describe_method
from streamrec.registry import load_plugins, resolve_plugin_specs

CONFIG_SECTIONS = {
    "neural": {"preset": "neural"},
    "classic": {"preset": "classic"},
    "paper": {"preset": "paper"},
    "neural with options": {
        "detector": {"min_score": 0.7, "device": "cpu"},
        "distance": {"use": "mmd", "alpha": 0.25},
        "set_model": {"neighbors": 8},
    },
    "paper with options": {
        "preset": "paper",
        "detector": {"scale_step": 1.2},
        "features": {"side": 32},
        "distance": {"use": "mda", "rivals": 3, "dimensions": 70},
        "set_model": {"trim": 0.5},
    },
}
# The feature cache's key, and the detector fingerprint that is stored with each crop.
EXPECTED_FINGERPRINTS = {
    "neural": ("da0ed44c5ee67549", "d243ac56fc0e1d08"),
    "classic": ("f21c5d7f62c5599d", "e685835e52c3260d"),
    "paper": ("5f3116775e82547b", "e685835e52c3260d"),
    "neural with options": ("60ca824b821b3f68", "56addbf93e6474f4"),
    "paper with options": ("48bbc6fdf59749a4", "12ce3602af001eeb"),
}
EXPECTED_METHODS = {
    "neural": {
        "[features] use": "sface",
        "[features] revision": 1,
        "[set_model] use": "affine_hull",
        "[set_model] revision": 1,
        "[set_model] consensus": 2.0,
        "[set_model] max_rank": 4,
        "[set_model] trim": 0.12,
        "[set_model] unit_mean": 0.6,
        "[set_model] variance_scale": 0.15,
        "[distance] use": "pronn",
        "[distance] revision": 1,
    },
    "classic": {
        "[features] use": "lbp",
        "[features] revision": 1,
        "[set_model] use": "affine_hull",
        "[set_model] revision": 1,
        "[set_model] max_rank": 8,
        "[set_model] unit_mean": 1.0,
        "[distance] use": "pronn",
        "[distance] revision": 1,
    },
    "paper": {
        "[features] use": "pixels",
        "[features] revision": 1,
        "[set_model] use": "affine_hull",
        "[set_model] revision": 1,
        "[set_model] max_rank": 20,
        "[distance] use": "pronn",
        "[distance] revision": 1,
    },
    "neural with options": {
        "[features] use": "sface",
        "[features] revision": 1,
        "[set_model] use": "manifold",
        "[set_model] revision": 1,
        "[set_model] consensus": 2.0,
        "[set_model] max_rank": 0,
        "[set_model] neighbors": 8,
        "[set_model] trim": 0.2,
        "[distance] use": "mmd",
        "[distance] revision": 1,
        "[distance] alpha": 0.25,
    },
    "paper with options": {
        "[features] use": "pixels",
        "[features] revision": 1,
        "[features] side": 32,
        "[set_model] use": "sample_set",
        "[set_model] revision": 1,
        "[set_model] trim": 0.5,
        "[distance] use": "mda",
        "[distance] revision": 1,
        "[distance] rivals": 3,
    },
}
# Calibrations omit options at their default value, so the defaults are stored data too.


def load_case_plugins(case):
    return load_plugins(resolve_plugin_specs(Config(**CONFIG_SECTIONS[case])))


@pytest.mark.parametrize("case", CONFIG_SECTIONS)
def test_feature_cache_fingerprints_are_stable(case):
    plugins = load_case_plugins(case)
    fingerprints = plugins.cache_key, plugins.compute_fingerprint("detector")
    assert fingerprints == EXPECTED_FINGERPRINTS[case]


@pytest.mark.parametrize("case", CONFIG_SECTIONS)
def test_calibration_methods_are_stable(case):
    assert describe_method(load_case_plugins(case)) == EXPECTED_METHODS[case]
