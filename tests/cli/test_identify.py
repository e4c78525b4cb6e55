import json
import shutil

import av
import cv2
import numpy as np
import pytest

from tests.support import SyntheticPerson, orl, render_video, run_cli

PEOPLE = [
    SyntheticPerson(5, start=(0.2, 0.4), end=(0.3, 0.4)),
    SyntheticPerson(6, start=(0.8, 0.4), end=(0.7, 0.4)),
]


@pytest.fixture
def clip(tmp_path):
    return render_video(tmp_path / "hall [red].mp4", PEOPLE, seconds=2)


@pytest.fixture
def enrolled_person(tmp_path):
    run_cli("enroll", "[bold]Five", *orl.save_photos(tmp_path / "five", 5, range(1, 6)))


@pytest.mark.usefixtures("enrolled_person")
def test_events_summary_and_annotated_copy(clip, tmp_path):
    events = [json.loads(line) for line in run_cli("identify", clip, "--json").stdout.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, 7))
    (identified,) = (event for event in events if event["type"] == "identified")
    assert identified["name"] == "[bold]Five"
    assert {"v", "time", "camera", "track", "box", "position", "distance"} <= identified.keys()

    summary = run_cli("identify", clip, "--annotate", tmp_path / "out.mp4").stdout
    assert "[bold]Five" in summary
    assert "(unknown)" in summary
    with av.open(tmp_path / "out.mp4") as container:
        images = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    assert len(images) == 30
    green = np.abs(images[-1] - np.array([110, 200, 60])).max(axis=2) < 30
    assert green[:, :320].sum() > 500
    assert green[:, 320:].sum() == 0


@pytest.mark.usefixtures("enrolled_person")
def test_a_photo_a_directory_of_frames_and_a_directory_of_videos(clip, tmp_path):
    photo, *_ = orl.save_photos(tmp_path / "frames", 5, range(6, 11))
    (tmp_path / "videos").mkdir()
    shutil.move(clip, tmp_path / "videos")
    summary = run_cli("identify", photo, tmp_path / "frames", tmp_path / "videos").stdout
    assert summary.count("[bold]Five") == 3
    run_cli("identify", photo, "--annotate", tmp_path / "out.png")
    assert (cv2.imread(tmp_path / "out.png") == (110, 200, 60)).all(axis=2).sum() > 300


def test_a_bad_file_does_not_stop_the_others(clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    result = run_cli("identify", tmp_path / "bad.mp4", clip, check=False)
    assert result.returncode == 1
    assert "bad.mp4" in result.stderr.splitlines()[-1]
    assert result.stdout.count("(unknown)") == 2


def test_errors_are_one_line_and_write_nothing(clip, state_directory):
    before = clip.read_bytes()
    for arguments, expected in [
        (["missing.mp4"], "missing.mp4"),
        (["rtsp://viewer:secret@127.0.0.1/door"], "streamrec run"),
        ([clip, "--annotate", clip], "is the input"),
    ]:
        (line,) = run_cli("identify", *arguments, check=False).stderr.splitlines()
        assert expected in line
        assert "secret" not in line
    assert clip.read_bytes() == before
    assert not state_directory.exists()


def test_a_track_ends_although_decoding_of_the_empty_scene_is_suspended(tmp_path):
    clip = render_video(tmp_path / "visit.mp4", [SyntheticPerson(6, exit_seconds=1.5)], seconds=12)
    last = json.loads(run_cli("identify", clip, "--json").stdout.splitlines()[-1])
    assert (last["type"], last["outcome"]) == ("track_ended", "unknown")
    assert 4 <= last["position"] <= 6.5
