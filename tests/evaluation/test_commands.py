import json

import numpy as np
import pytest

from streamrec.config import Config
from streamrec.recognition.calibration_files import get_site_calibration_directory
from tests.support import SyntheticPerson, orl, render_video, run_cli
from tests.support.synthetic import make_samples


def run_cli_as_json(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


def test_evaluate_reads_videos_image_sets_and_single_photos(tmp_path):
    data_directory = tmp_path / "data"
    orl.save_photos(data_directory / "photos", 5, range(1, 7))
    orl.save_photos(data_directory / "sets/a", 10, range(1, 4))
    orl.save_photos(data_directory / "sets/b", 10, range(4, 7))
    orl.save_photos(data_directory / "video/a", 22, range(1, 4))
    render_video(data_directory / "video/clip.mp4", [SyntheticPerson(22)], seconds=1.5)
    (data_directory / "photos/corrupt.jpg").write_text("not an image")
    options = ["--contamination", "clean", "--contamination", "false-detections", "--folds", "4"]
    plot_directory = tmp_path / "plots"
    completed = run_cli("evaluate", data_directory, *options, "--plots", plot_directory, "--json")

    report = json.loads(completed.stdout)
    assert (report["people"], len(report["results"])) == (3, 6)
    for result in report["results"][:3]:
        assert (result["rank1"], result["named"], result["configured_named"]) == (1, 1, 1)
        assert result["seconds_to_name"] < 1
    assert "corrupt.jpg" in completed.stderr
    assert len(list(plot_directory.glob("*.png"))) == 3


def test_evaluate_compares_any_distance_on_features(tmp_path):
    features = [make_samples(person_id, seed=seed) for person_id in range(4) for seed in range(2)]
    np.savez(tmp_path / "sets.npz", features=features, labels=np.arange(8) // 2)
    table = run_cli("evaluate", tmp_path / "sets.npz", "-d", "pronn", "-d", "eigenface").stdout
    rows = [line.split() for line in table.splitlines()[2:]]
    assert [(row[0], row[2]) for row in rows] == [("pronn", "100.0%"), ("eigenface", "100.0%")]


def test_evaluate_extracts_a_face_from_every_frame(tmp_path):
    for subject_id in 5, 10:
        (tmp_path / str(subject_id)).mkdir()
        for photo_number in 1, 2:
            person = SyntheticPerson(subject_id, photo_numbers=[photo_number])
            video_path = tmp_path / f"{subject_id}/{photo_number}.mp4"
            render_video(video_path, [person], seconds=0.3, size=(320, 240), fps=20)
    options = ["--preset", "paper", "--every-frame", "-d", "pronn"]
    report = run_cli_as_json("evaluate", tmp_path, *options)
    assert (report["features"], report["results"][0]["probes"]) == ("pixels", 2)


@pytest.mark.parametrize(
    ("name", "expected_message"), [("missing", "no file or directory"), ("", "no subdirectories")]
)
def test_evaluate_rejects_invalid_data_with_the_cause(tmp_path, name, expected_message):
    completed = run_cli("evaluate", tmp_path / name, check=False)
    assert completed.returncode == 1
    assert expected_message in completed.stderr


def test_calibrate_enables_a_distance_without_a_shipped_calibration(tmp_path):
    for subject_id in orl.SUBJECT_IDS[:7]:
        orl.save_photos(tmp_path / f"people/ORL {subject_id}", subject_id, range(1, 4))
    orl.save_photos(tmp_path / "extra/Duplicate", 6, range(4, 7))
    config_path = tmp_path / "config.toml"
    config_path.write_text('[distance]\nuse = "chisd"')
    people = [SyntheticPerson(5, end=(0.3, 0.4)), SyntheticPerson(34, start=(0.7, 0.4))]
    video_path = render_video(tmp_path / "clip.mp4", people, 2)
    run_cli("enroll", "--tree", tmp_path / "people")
    identify_arguments = "-c", config_path, "identify", video_path
    assert "streamrec calibrate" in run_cli(*identify_arguments, check=False).stderr

    report = run_cli_as_json("-c", config_path, "calibrate", tmp_path / "extra")
    duplicate_names = [pair["names"] for pair in report["confusions"] if pair["twice"]]
    assert duplicate_names == [["Duplicate", "ORL 6"]]
    summary = run_cli("-c", config_path, "calibrate", tmp_path / "extra").stdout
    assert "Duplicate and ORL 6 may be one person, enrolled twice" in summary
    events = map(json.loads, run_cli(*identify_arguments, "--json").stdout.splitlines())
    assert [event["name"] for event in events if event["type"] == "identified"] == ["ORL 5"]

    run_cli("-c", config_path, "calibrate", "--reset")
    assert not list(get_site_calibration_directory(Config()).iterdir())
