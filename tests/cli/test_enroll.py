"""Pins the keys of `streamrec enroll --json`."""

import json

from streamrec.demo import orl
from tests.support.commands import run_cli


def test_json_output_for_one_person(tmp_path):
    [photo] = orl.save_photos(tmp_path, 5, [1])
    invalid_photo = tmp_path / "text.jpg"
    invalid_photo.write_text("text")
    summary = json.loads(run_cli("enroll", "Ada", photo, photo, invalid_photo, "--json").stdout)
    [rejection] = summary["refused"]
    assert summary == {
        "name": "Ada",
        "person": 1,
        "added": 1,
        "samples": 1,
        "refused": [{"file": str(invalid_photo), "reason": rejection["reason"]}],
        "repeated": [str(photo)],
        "error": None,
    }


def test_json_output_for_a_tree(tmp_path):
    (tmp_path / "Ada").mkdir()
    result = run_cli("enroll", "--tree", tmp_path, "--json", check=False)
    assert json.loads(result.stdout) == [
        {
            "name": "Ada",
            "person": None,
            "added": 0,
            "samples": None,
            "refused": [],
            "repeated": [],
            "error": "Nothing enrolled for Ada: there is no photo or video to enrol from.",
        }
    ]
