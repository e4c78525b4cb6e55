"""Pins the built-in plugins' names, revisions and options, which feed stored fingerprints."""

import pytest

from streamrec.registry import load_plugin_class
from streamrec.registry.catalogue import list_plugins

HULL_OPTIONS = {
    "trim": None,
    "energy": 0.95,
    "max_rank": None,
    "unit_mean": 0.0,
    "variance_scale": 1.0,
    "consensus": 0.0,
}
DEFAULT_OPTIONS = {
    "haar": {"scale_step": 1.1},
    "yunet": {"min_score": 0.5, "device": "cpu"},
    "lbp": {},
    "pixels": {"side": 20},
    "sface": {"device": "cpu"},
    "affine_hull": HULL_OPTIONS,
    "manifold": HULL_OPTIONS | {"theta": 1.1, "neighbors": 12},
    "sample_set": {"trim": None},
    "ahisd": {},
    "cdl": {"ridge": 0.001},
    "chisd": {"energy": 0.95, "penalty": 100.0},
    "dcc": {"rank": 10, "dimensions": 150},
    "eigenface": {"energy": 0.95},
    "fisherface": {},
    "lle_kmeans": {"exemplars": 5, "neighbors": 12, "dimensions": 5},
    "mda": {"rivals": 5, "dimensions": 70},
    "mmd": {"alpha": 0.5},
    "msm": {"correlations": 10},
    "pronn": {},
    "sanp": {"energy": 0.95, "fidelity": 0.01, "sparsity": 0.1},
}


def test_plugin_names_option_names_and_defaults():
    assert {listing.name: listing.options for listing in list_plugins()} == DEFAULT_OPTIONS


@pytest.mark.parametrize("name", DEFAULT_OPTIONS)
def test_revision(name):
    _, plugin_class = load_plugin_class(name)
    assert plugin_class.revision == 1
