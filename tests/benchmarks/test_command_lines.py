"""Pins the names that the benchmarks' command lines accept."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from benchmarks.__main__ import ALL_BENCHMARKS
from benchmarks.common import get_cache_directory

REPOSITORY_ROOT = Path(__file__).parents[2]
VIDEO_PARTS = "{as_filmed,small,grey,promptness,replacement,occlusion,crowd,backs}"


@pytest.mark.parametrize(
    ("module", "expected_options"),
    [
        ("benchmarks", ["--data", "--only", "--skip"]),
        ("benchmarks.cameras", ["--data", "--parts {files,rtsp,latency,memory,start_up,hour}"]),
        ("benchmarks.papers", ["--data", "--plot"]),
        (
            "benchmarks.video",
            [VIDEO_PARTS],
        ),
    ],
)
def test_option_names_are_stable(module, expected_options):
    command = [sys.executable, "-m", module, "--help"]
    usage = subprocess.check_output(command, cwd=REPOSITORY_ROOT, text=True)
    assert [option for option in expected_options if option not in usage] == []


def test_benchmark_names_are_stable():
    assert " ".join(sorted(ALL_BENCHMARKS)) == (
        "accuracy cameras cluster console dozing enrolment journal matching papers plugins "
        "service soak video"
    )
    assert all(find_spec(f"benchmarks.{name}") for name in (*ALL_BENCHMARKS, "accuracy.fit"))


def test_the_cache_directory_follows_its_environment_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMREC_BENCHMARK_CACHE", str(tmp_path))
    assert get_cache_directory() == tmp_path
