"""Builds a DaemonStatus from the supervisor's components."""

import os
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version

from streamrec.daemon.camera_states import CameraRecord, CameraStateTable
from streamrec.daemon.messages import CameraHealth
from streamrec.daemon.placement import WorkerId
from streamrec.daemon.status import CameraStatus, DaemonStatus, WorkerStatus
from streamrec.daemon.worker_handle import WorkerHandle
from streamrec.daemon.worker_manager import WorkerManager


def build_status(
    manager: WorkerManager,
    camera_states: CameraStateTable,
    event_counts: Mapping[str, int],
    problems: list[str],
    uptime_seconds: float,
) -> DaemonStatus:
    cameras = _build_camera_statuses(manager.workers, camera_states.cameras)
    is_overloaded = any(camera.is_overloaded for camera in cameras)
    is_any_camera_down = any(camera.state == "down" for camera in cameras)
    return DaemonStatus(
        is_healthy=not (problems or is_overloaded or is_any_camera_down),
        is_overloaded=is_overloaded,
        problems=problems,
        version=_get_version(),
        pid=os.getpid(),
        uptime_seconds=uptime_seconds,
        person_count=len({enrolled_set.person_id for enrolled_set in manager.gallery or ()}),
        event_counts=dict(event_counts),
        worker_restart_count=manager.restart_count,
        cameras=cameras,
        workers=[
            _build_worker_status(worker_id, manager.workers[worker_id])
            for worker_id in sorted(manager.workers, key=str)
        ],
    )


@cache
def _get_version() -> str:
    return version("streamrec")


def _format_worker_name(worker_id: WorkerId, worker: WorkerHandle) -> str:
    return f"{worker.machine}/{worker_id}" if worker.machine else str(worker_id)


def _build_worker_status(worker_id: WorkerId, worker: WorkerHandle) -> WorkerStatus:
    return WorkerStatus(
        name=_format_worker_name(worker_id, worker),
        machine=worker.machine,
        pid=worker.health.pid if worker.health else None,
        camera_names=worker.camera_names,
        load=worker.health.load if worker.health else 0.0,
    )


def _build_camera_statuses(
    workers: Mapping[WorkerId, WorkerHandle], records: Mapping[str, CameraRecord]
) -> list[CameraStatus]:
    worker_names: dict[str, str] = {}
    health_by_camera: dict[str, CameraHealth] = {}
    for worker_id, worker in workers.items():
        for assignment in worker.assignments.values():
            worker_names[assignment.camera_name] = _format_worker_name(worker_id, worker)
            if worker.health and assignment.id in worker.health.cameras:
                health_by_camera[assignment.camera_name] = worker.health.cameras[assignment.id]
    return [
        _build_camera_status(
            name, record, worker_names.get(name), health_by_camera.get(name, CameraHealth())
        )
        for name, record in records.items()
    ]


def _build_camera_status(
    name: str, record: CameraRecord, worker_name: str | None, health: CameraHealth
) -> CameraStatus:
    return CameraStatus(
        name=name,
        state=record.state,
        reason=record.reason,
        state_changed_at=record.state_changed_at,
        worker_name=worker_name,
        open_track_count=len(record.open_tracks),
        frame_count=health.frame_count,
        dropped_frame_count=health.dropped_frame_count,
        fps=health.fps,
        lag_seconds=health.lag_seconds,
        is_overloaded=health.is_overloaded,
    )
