"""The daemon's health, for `streamrec status`, the console and the metrics.

The keys that `to_dict` returns are public: they are those of `status --json`.
"""

from dataclasses import dataclass
from typing import Literal

type CameraState = Literal["starting", "up", "down", "ended"]


@dataclass(frozen=True)
class CameraStatus:
    name: str
    state: CameraState
    reason: str | None
    state_changed_at: float
    """In Unix seconds."""
    worker_name: str | None
    open_track_count: int
    frame_count: int
    dropped_frame_count: int
    fps: float
    """Frames processed per second. It falls while a scene is idle."""
    lag_seconds: float
    is_overloaded: bool

    def to_dict(self) -> dict[str, object]:
        return {
            "name": self.name,
            "state": self.state,
            "reason": self.reason,
            "since": self.state_changed_at,
            "worker": self.worker_name,
            "tracks": self.open_track_count,
            "frames": self.frame_count,
            "dropped": self.dropped_frame_count,
            "fps": self.fps,
            "lag": self.lag_seconds,
            "overloaded": self.is_overloaded,
        }


@dataclass(frozen=True)
class WorkerStatus:
    name: str
    machine: str | None
    pid: int | None
    """The process id on `machine`. None while the worker is starting."""
    camera_names: list[str]
    load: float

    def to_dict(self) -> dict[str, object]:
        return {
            "name": self.name,
            "machine": self.machine,
            "pid": self.pid,
            "cameras": self.camera_names,
            "load": self.load,
        }


@dataclass(frozen=True)
class DaemonStatus:
    is_healthy: bool
    """No camera is down, nothing is overloaded, and there are no problems."""
    is_overloaded: bool
    problems: list[str]
    version: str
    pid: int
    uptime_seconds: float
    person_count: int
    event_counts: dict[str, int]
    """Events published since the start, by type."""
    worker_restart_count: int
    cameras: list[CameraStatus]
    workers: list[WorkerStatus]

    def to_dict(self) -> dict[str, object]:
        return {
            "healthy": self.is_healthy,
            "overloaded": self.is_overloaded,
            "problems": self.problems,
            "version": self.version,
            "pid": self.pid,
            "uptime": self.uptime_seconds,
            "people": self.person_count,
            "events": self.event_counts,
            "worker_restarts": self.worker_restart_count,
            "cameras": [camera.to_dict() for camera in self.cameras],
            "workers": [worker.to_dict() for worker in self.workers],
        }
