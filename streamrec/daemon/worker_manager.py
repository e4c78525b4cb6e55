"""Keeps every camera running on a worker: starts, monitors and replaces the workers."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from streamrec.backoff import ExponentialBackoff
from streamrec.config import CameraSettings
from streamrec.daemon import messages
from streamrec.daemon.camera_states import CameraStateTable
from streamrec.daemon.child_process import create_restart_backoff
from streamrec.daemon.placement import CameraPlacement, WorkerId
from streamrec.daemon.pool_protocols import WorkerPool
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.daemon.threads import ThreadsafeQueue
from streamrec.daemon.worker_handle import WorkerExited, WorkerHandle
from streamrec.errors import StreamrecError
from streamrec.store.gallery_records import GallerySnapshot

# A name, because the module imports decoders, which the supervisor must not load.
WORKER_PROGRAM = "streamrec.daemon.worker.main:run_worker"
RESPONSE_TIMEOUT_SECONDS = 3.0
STOP_TIMEOUT_SECONDS = 2.0

_STOPPED_REASON = "the daemon stopped"
_MOVED_REASON = "it is moving to another worker"

log = logging.getLogger(__name__)


class WorkerManager:
    """Calls `on_finished` once `is_finished` is true."""

    def __init__(
        self,
        camera_states: CameraStateTable,
        resolved_config: ResolvedConfig,
        pool: WorkerPool,
        on_finished: Callable[[], None],
    ) -> None:
        self.workers: dict[WorkerId, WorkerHandle] = {}
        self.gallery: GallerySnapshot | None = None
        self.restart_count = 0
        self._camera_states = camera_states
        self._resolved_config = resolved_config
        self._pool = pool
        self._on_finished = on_finished
        self._inbox = ThreadsafeQueue[tuple[WorkerHandle, object]]()
        self._placement = CameraPlacement()
        self._backoffs: dict[WorkerId, ExponentialBackoff] = {}
        self._ended_sources: dict[str, str | None] = {}
        """The cameras whose file has ended, each with its error if it could not be played."""
        self._has_any_worker_started = False
        self._is_stopping = False
        self._worker_removed = asyncio.Event()
        self.apply_config(resolved_config, pool)

    @property
    def is_finished(self) -> bool:
        """Whether every source is a file and has ended."""
        return 0 < len(self._ended_sources) == len(self._resolved_config.cameras)

    def list_source_errors(self) -> list[str]:
        return [error for error in self._ended_sources.values() if error]

    def apply_config(self, resolved_config: ResolvedConfig, pool: WorkerPool) -> None:
        """Cameras that the new config does not affect keep running."""
        previous = self._resolved_config
        if resolved_config.pipeline_spec != previous.pipeline_spec or pool is not self._pool:
            self._retire_all_workers("the config changed")
        if resolved_config.feature_fingerprint != previous.feature_fingerprint:
            self.gallery = None
        for name, settings in previous.cameras.items():
            if (new_settings := resolved_config.cameras.get(name)) != settings:
                reason = "its settings changed" if new_settings else "it left the config"
                self._camera_states.mark_interrupted(name, reason)
                self._ended_sources.pop(name, None)
        self._resolved_config, self._pool = resolved_config, pool
        pool.apply_config(resolved_config)
        self._camera_states.set_cameras(resolved_config.cameras)
        self._reconcile_workers()
        self._notify_if_finished()

    def set_gallery(self, gallery: GallerySnapshot) -> None:
        update = _compute_gallery_update(self.gallery or (), gallery)
        if self.gallery is None or update.added_sets or update.removed_keys:
            for worker in self.workers.values():
                worker.send_message(update)
        self.gallery = gallery

    def check_workers(self, elapsed_seconds: float) -> None:
        """Kill hung workers, and start those that are due. Call it periodically."""
        for worker in list(self.workers.values()):
            worker.advance_hang_timer(elapsed_seconds)
            if worker.is_hung(self._resolved_config.config.daemon.hang_seconds):
                self._handle_worker_failure(worker, "its worker hung")
        self._reconcile_workers()

    async def handle_messages(self) -> None:
        """Handle the workers' messages. Raises StreamrecError if no worker can start."""
        async for worker, message in self._inbox:
            if not worker.is_killed:  # a remote worker may outlive its kill
                self._handle_message(worker, message)

    async def query_workers(self, payload: messages.RequestPayload) -> Any:
        """Return the first response that is not None, or None if there is none in time."""
        workers = [worker for worker in self.workers.values() if worker.health]
        if isinstance(payload, messages.PreviewRequest):
            workers = [worker for worker in workers if payload.camera in worker.camera_names]
        responses = [worker.send_request(payload) for worker in workers]
        with suppress(TimeoutError):
            for response in asyncio.as_completed(responses, timeout=RESPONSE_TIMEOUT_SECONDS):
                if value := await response:
                    return value
        return None

    async def stop_workers(self) -> None:
        """Let the workers end their tracks, and kill those that do not exit in time."""
        self._is_stopping = True
        for worker_id, worker in list(self.workers.items()):
            if worker.health:
                worker.send_message(messages.Stop())
            else:
                self._retire_worker(worker_id, _STOPPED_REASON)
        with suppress(TimeoutError):
            async with asyncio.timeout(STOP_TIMEOUT_SECONDS):
                while self.workers:
                    self._worker_removed.clear()
                    await self._worker_removed.wait()
        self.close()

    def close(self) -> None:
        self._retire_all_workers(_STOPPED_REASON)

    def _reconcile_workers(self) -> None:
        """Make the running workers and their assignments match the placement."""
        cameras_by_worker = self._place_cameras()
        for worker_id, worker in list(self.workers.items()):
            for name in worker.remove_stale_assignments(cameras_by_worker.get(worker_id, {})):
                if name in self._camera_states.cameras:
                    self._camera_states.mark_interrupted(name, _MOVED_REASON)
            if worker_id not in cameras_by_worker:
                self._retire_worker(worker_id, _MOVED_REASON)
        self._backoffs = {
            worker_id: self._backoffs.get(worker_id) or create_restart_backoff()
            for worker_id in cameras_by_worker
        }
        retention_seconds = self._resolved_config.track_retention_seconds
        for worker_id, cameras in cameras_by_worker.items():
            if worker_id not in self.workers and self._backoffs[worker_id].is_due(time.monotonic()):
                self._start_worker(worker_id)
            if worker_id in self.workers:
                self.workers[worker_id].assign_cameras(cameras, retention_seconds)

    def _place_cameras(self) -> dict[WorkerId, dict[str, CameraSettings]]:
        slots = self._pool.get_slots()
        pinned_machines = {
            name: machine
            for name, machine in self._resolved_config.pinned_machines.items()
            if name not in self._ended_sources
        }
        worker_ids = self._placement.assign_cameras(pinned_machines, slots or (), time.monotonic())
        cameras_by_worker: dict[WorkerId, dict[str, CameraSettings]] = {}
        for name, worker_id in worker_ids.items():
            cameras_by_worker.setdefault(worker_id, {})[name] = self._resolved_config.cameras[name]
        for name, machine in pinned_machines.items():
            if name not in worker_ids and slots is not None:
                target = f"the machine {machine}" if machine else "any machine"
                self._camera_states.mark_down(
                    name, f"the cluster does not offer {target} to run it"
                )
        return cameras_by_worker

    def _start_worker(self, worker_id: WorkerId) -> None:
        start_worker = partial(self._pool.start_worker, worker_id.slot, WORKER_PROGRAM)
        try:
            worker = self.workers[worker_id] = WorkerHandle(start_worker, self._inbox)
        except OSError as error:
            log.error("Cannot start a worker: %s.", error.strerror)
            self._backoffs[worker_id].record_failure(time.monotonic())
            return
        worker.send_message(self._resolved_config.pipeline_spec)
        if self.gallery is not None:
            worker.send_message(messages.GalleryUpdate(self.gallery))

    def _handle_message(self, worker: WorkerHandle, message: object) -> None:
        worker.record_message(message)
        match message:
            case messages.EventBatch() if message.assignment_id in worker.assignments:
                for event in message.events:
                    self._camera_states.record_event(event)
            case messages.WorkerHealth():
                self._has_any_worker_started = True
            case messages.SourceEnded() if message.assignment_id in worker.assignments:
                name = worker.assignments.pop(message.assignment_id).camera_name
                self._handle_source_end(name, message.error)
            case messages.Failure():
                if not (self._has_any_worker_started or self._resolved_config.config.cluster):
                    raise StreamrecError(message.reason)  # a retry cannot fix, say, a missing GPU
                self._handle_worker_failure(worker, message.reason)
            case WorkerExited():
                self._handle_worker_failure(worker, f"its worker {message.exit_reason}")

    def _handle_source_end(self, camera_name: str, error: str | None) -> None:
        self._ended_sources[camera_name] = error
        if error:
            self._camera_states.mark_down(camera_name, error)
        else:
            self._camera_states.mark_ended(camera_name)
        self._notify_if_finished()

    def _notify_if_finished(self) -> None:
        if self.is_finished:
            self._on_finished()

    def _handle_worker_failure(self, worker: WorkerHandle, reason: str) -> None:
        worker_id = next(key for key, candidate in self.workers.items() if candidate is worker)
        if self._is_stopping:
            self._retire_worker(worker_id, _STOPPED_REASON)
            return
        self.workers.pop(worker_id).kill()
        self.restart_count += 1
        self._backoffs[worker_id].record_failure(time.monotonic())
        if worker.health:  # otherwise it failed before it opened a camera
            self._placement.record_failure(worker.camera_names, time.monotonic())
        for name in worker.camera_names:
            self._camera_states.mark_down(name, reason)

    def _retire_worker(self, worker_id: WorkerId, reason: str) -> None:
        """Kill a worker without counting a failure."""
        worker = self.workers.pop(worker_id)
        worker.kill()
        self._worker_removed.set()
        for name in worker.camera_names:
            self._camera_states.mark_interrupted(name, reason)

    def _retire_all_workers(self, reason: str) -> None:
        for worker_id in list(self.workers):
            self._retire_worker(worker_id, reason)


def _compute_gallery_update(old: GallerySnapshot, new: GallerySnapshot) -> messages.GalleryUpdate:
    """A renamed person's sets count as added."""
    old_names = {entry.cache_key: entry.name for entry in old}
    return messages.GalleryUpdate(
        tuple(entry for entry in new if old_names.get(entry.cache_key) != entry.name),
        frozenset(old_names.keys() - {entry.cache_key for entry in new}),
    )
