"""Pins the `--json` keys, headings and file names that `evaluate` and `calibrate` output."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import orl, run_cli
from tests.support.synthetic import make_samples


@pytest.fixture
def features_path(tmp_path):
    features = [make_samples(person_id, seed=seed) for person_id in range(4) for seed in range(2)]
    np.savez(tmp_path / "sets.npz", features=features, labels=np.arange(8) // 2)
    return tmp_path / "sets.npz"


def test_evaluate_json_keys(features_path):
    options = "--folds 2 --seed 7 --gallery-sets 1 --probe-sets 3 --set-size 4 --strangers 0.25"
    completed = run_cli("evaluate", features_path, "-d", "pronn", *options.split(), "--json")
    report = json.loads(completed.stdout)
    [result] = report.pop("results")
    assert report == {
        "people": 4,
        "features": "given",
        "rate": 0.01,
        "folds": 2,
        "seed": 7,
        "gallery_sets": 1,
        "probe_sets": 3,
        "set_size": 4,
        "strangers": 0.25,
    }
    assert list(result) == [
        "distance",
        "contamination",
        "rank1",
        "rank1_deviation",
        "named",
        "curve",
        "samples_to_name",
        "seconds_to_name",
        "training_seconds",
        "match_seconds",
        "probes",
        "strangers",
        "configured_named",
        "configured_strangers_named",
    ]
    assert " ".join(result["curve"]) == "0.001 0.002 0.005 0.01 0.02 0.05 0.1 0.2 0.5"


def test_evaluate_table_headings_and_plot_file_names(features_path, tmp_path):
    plot_directory = tmp_path / "plots"
    options = ["--contamination", "clean", "--contamination", "both-1", "--plots", plot_directory]
    table = run_cli("evaluate", features_path, "-d", "pronn", *options).stdout
    headings = " ".join(table.splitlines()[0].split())
    assert headings == "Distance Sets Rank-1 Named at 1% To name A match As configured"
    file_names = {path.name for path in plot_directory.iterdir()}
    assert file_names == {"rank-1.png", "named-clean.png", "named-both-1.png"}


def test_calibrate_json_keys_and_calibration_file(tmp_path, state_directory):
    for person_id in orl.SUBJECT_IDS[:4]:
        orl.save_photos(tmp_path / f"people/ORL {person_id}", person_id, range(1, 4))
    run_cli("enroll", "--tree", tmp_path / "people")
    orl.save_photos(tmp_path / "extra/Duplicate", orl.SUBJECT_IDS[0], range(1, 4))

    report = json.loads(run_cli("calibrate", tmp_path / "extra", "--json").stdout)
    assert list(report) == [
        "people",
        "sets",
        "false_name_rate",
        "threshold",
        "rests_on_shipped",
        "confusions",
        "path",
    ]
    assert list(report["confusions"][0]) == ["names", "distance", "variety", "twice"]

    path = Path(report["path"])
    assert path == state_directory / "calibrations/sface-pronn.json"
    calibration = json.loads(path.read_text())
    assert list(calibration) == ["method", "tails"]
    site_tail = calibration["tails"][-1]
    assert list(site_tail) == ["population", "power", "centre", "slope", "shrink", "origin"]
    assert site_tail["population"] == "site"
