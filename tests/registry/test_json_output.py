"""Pins the `--json` keys of `plugins` and `models`, and the ids of the conformance checks."""

import json

import pytest

from tests.support import run_cli

EXPECTED_CHECK_IDS = {
    "haar": [
        "declares_its_options",
        "gives_valid_detections",
        "uses_the_pictures_pixels",
        "handles_degenerate_input",
        "accepts_read_only_input",
        "is_repeatable",
        "batch_matches_single",
    ],
    "pixels": [
        "declares_its_options",
        "gives_a_row_for_each_face",
        "handles_degenerate_input",
        "accepts_read_only_input",
        "is_repeatable",
        "batch_matches_single",
    ],
    "sample_set": [
        "declares_its_options",
        "produces_what_it_declares",
        "handles_degenerate_input",
        "accepts_read_only_input",
        "is_repeatable",
    ],
    "pronn": [
        "declares_its_options",
        "fits_its_set_model",
        "ranks_the_right_person_first",
        "handles_degenerate_input",
        "handles_small_galleries",
        "accepts_read_only_input",
        "is_repeatable",
        "ignores_the_gallerys_order",
        "batch_matches_single",
        "nearest_matches_full_search",
    ],
}


def read_json_rows(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def test_plugin_listing_keys_and_kinds_are_stable():
    rows = read_json_rows("plugins")
    assert {tuple(row) for row in rows} == {
        ("name", "origin", "kind", "summary", "options", "error")
    }
    kinds = dict.fromkeys(row["kind"] for row in rows)
    assert list(kinds) == ["detector", "features", "set_model", "distance"]


def test_model_listing_keys_are_stable():
    assert {tuple(row) for row in read_json_rows("models")} == {
        ("plugin", "state", "path", "url", "repository", "name", "sha256", "licence")
    }


@pytest.mark.parametrize("name", EXPECTED_CHECK_IDS)
def test_check_result_keys_and_ids_are_stable(name):
    assert read_json_rows("plugins", "check", name) == [
        {"check": check_id, "passed": True, "fault": None} for check_id in EXPECTED_CHECK_IDS[name]
    ]
