"""Pins the JSON keys and metric names that users see. Each field has a distinct value."""

from typing import get_args

from streamrec.daemon.diagnostics import CheckResult
from streamrec.daemon.metrics import StatusCollector
from streamrec.daemon.recent_track import NearestPerson, RecentTrack
from streamrec.daemon.status import CameraState, CameraStatus, DaemonStatus, WorkerStatus

CAMERA = CameraStatus("door", "up", "reason", 1.5, "a/1", 2, 3, 4, 5.5, 6.5, False)
WORKER = WorkerStatus("a/1", "a", 7, ["door"], 0.5)
STATUS = DaemonStatus(
    True, False, ["problem"], "1.0", 8, 9.5, 10, {"unknown": 11}, 12, [CAMERA], [WORKER]
)


def test_camera_states():
    assert get_args(CameraState.__value__) == ("starting", "up", "down", "ended")


def test_status_json_keys():
    assert STATUS.to_dict() == {
        "healthy": True,
        "overloaded": False,
        "problems": ["problem"],
        "version": "1.0",
        "pid": 8,
        "uptime": 9.5,
        "people": 10,
        "events": {"unknown": 11},
        "worker_restarts": 12,
        "cameras": [
            {
                "name": "door",
                "state": "up",
                "reason": "reason",
                "since": 1.5,
                "worker": "a/1",
                "tracks": 2,
                "frames": 3,
                "dropped": 4,
                "fps": 5.5,
                "lag": 6.5,
                "overloaded": False,
            }
        ],
        "workers": [{"name": "a/1", "machine": "a", "pid": 7, "cameras": ["door"], "load": 0.5}],
    }


def test_check_json_keys():
    result = CheckResult("config", True, "none")
    assert result.to_dict() == {"subject": "config", "ok": True, "detail": "none"}


def test_recent_track_json_keys():
    nearest = (NearestPerson(3, "ORL 6", 0.25),)
    track = RecentTrack("t1", "door", True, 1.0, 2.0, "step", "unknown", None, nearest, 0.5, ())
    assert track.to_dict() == {
        "track": "t1",
        "camera": "door",
        "live": True,
        "started": 1.0,
        "last_seen": 2.0,
        "zone": "step",
        "outcome": "unknown",
        "name": None,
        "nearest": [{"person": 3, "name": "ORL 6", "distance": 0.25}],
        "threshold": 0.5,
    }


def test_metric_names_and_labels():
    families = StatusCollector(lambda: STATUS).collect()
    samples = [sample for family in families for sample in family.samples]
    assert {sample.name: (sample.labels, sample.value) for sample in samples} == {
        "streamrec_healthy": ({}, 1),
        "streamrec_problems": ({}, 1),
        "streamrec_people": ({}, 10),
        "streamrec_worker_restarts_total": ({}, 12),
        "streamrec_camera_up": ({"camera": "door"}, 1),
        "streamrec_camera_overloaded": ({"camera": "door"}, 0),
        "streamrec_camera_lag_seconds": ({"camera": "door"}, 6.5),
        "streamrec_camera_tracks": ({"camera": "door"}, 2),
        "streamrec_camera_frames_total": ({"camera": "door"}, 3),
        "streamrec_camera_dropped_frames_total": ({"camera": "door"}, 4),
        "streamrec_worker_load": ({"worker": "a/1"}, 0.5),
        "streamrec_events_total": ({"type": "unknown"}, 11),
    }
