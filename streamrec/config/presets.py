"""The plugins that each preset selects, and the options tuned for each features plugin."""

from typing import Any, Literal

type Preset = Literal["neural", "classic", "paper"]

PRESETS: dict[Preset, dict[str, str]] = {
    "neural": {"detector": "yunet", "features": "sface", "distance": "pronn"},
    "classic": {"detector": "haar", "features": "lbp", "distance": "pronn"},
    "paper": {"detector": "haar", "features": "pixels", "distance": "pronn"},
}

# Keyed by features plugin, then by set model or distance. The options depend on the features and
# not on the preset, so that overriding [features] also selects the matching options.
# `max_rank` is capped, or a large set would be nearer to impostors than any calibrated set was.
# Manifold patches have rank 0: directions from a track's few samples are noise that dominates MMD.
TUNED_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "sface": {
        "affine_hull": {
            "trim": 0.12,
            "consensus": 2.0,
            "unit_mean": 0.6,
            "variance_scale": 0.15,
            "max_rank": 4,
        },
        "manifold": {"trim": 0.2, "consensus": 2.0, "max_rank": 0},
        "sample_set": {"trim": 0.2},
        "msm": {"correlations": 1},
        "dcc": {"rank": 1},
        "cdl": {"ridge": 1.0},
    },
    "lbp": {
        "affine_hull": {"unit_mean": 1.0, "max_rank": 8},
        "manifold": {"max_rank": 0},
    },
    "pixels": {"affine_hull": {"max_rank": 20}, "manifold": {"max_rank": 0}},
}
