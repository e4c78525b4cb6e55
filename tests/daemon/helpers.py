"""Constants and helper functions for the daemon's tests."""

from collections import defaultdict
from contextlib import closing, suppress
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path

import psutil

ENROLLED_SUBJECT, IMPOSTOR_SUBJECT = 5, 10
ENROLLED_NAME = "ORL Fünf"
VIDEO_SIZE = 480, 270


class FaultyDetectorPackage:
    """Installs `faulty_detector` as a third party would, for daemons that are given `env`."""

    def __init__(self, site_directory):
        package = site_directory / "faulty-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1\n")
        (package / "entry_points.txt").write_text(
            "[streamrec.plugins.v1]\nfaulty = faulty_detector\n"
        )
        (site_directory / "faulty_detector.py").symlink_to(
            Path(__file__).with_name("faulty_detector.py")
        )
        self._mode_file = site_directory / "failure_mode"
        self.env = {"PYTHONPATH": site_directory}
        self.config = {
            "detector": {"use": "faulty", "mode_file": self._mode_file},
            "decision": {"threshold": 0.95},
        }
        self.set_failure_mode("none")

    def set_failure_mode(self, mode):
        self._mode_file.write_text(mode)


def build_camera_config(**urls):
    """Return a config with only a [cameras] section. Files play in a loop."""
    sections = {name: {"url": url, "loop": isinstance(url, Path)} for name, url in urls.items()}
    return {"cameras": sections}


def assert_valid_event_order(events):
    """Each track starts once and then ends once, and each camera alternates up and down."""
    types_by_track, types_by_camera = defaultdict(list), defaultdict(list)
    for event in events:
        if hasattr(event, "track"):
            types_by_track[event.track].append(event.type)
        elif event.type.startswith("camera_"):
            types_by_camera[event.camera].append(event.type)
    for event_types in types_by_track.values():
        assert event_types[0] == "track_started", event_types
        assert event_types[-1] == "track_ended", event_types
        assert not {"track_started", "track_ended"} & set(event_types[1:-1]), event_types
    for event_types in types_by_camera.values():
        assert all(first != second for first, second in pairwise(event_types)), event_types


def has_exited(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def scrape_metrics(port):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
