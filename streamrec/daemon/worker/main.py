"""A worker's loop: a spec, the gallery and cameras arrive on one channel, and events leave on it.

It does not know which machine it runs on. Each camera has a capture thread, and the main thread
processes one frame of each in turn, so that overload slows all cameras equally.
"""

import itertools
import os
import threading
import time
from collections import deque
from contextlib import suppress

from streamrec.daemon import messages
from streamrec.daemon.preflight import warm_up_plugins
from streamrec.daemon.recent_track import RecentTrack
from streamrec.daemon.worker.camera_runner import CameraRunner
from streamrec.daemon.worker.memory_trimmer import MemoryTrimmer
from streamrec.daemon.worker.recent_tracks import RecentTrackCache, update_neighbour_names
from streamrec.pipeline.batch_runner import run_tasks
from streamrec.pipeline.spec import PipelineSpec
from streamrec.pipeline.threads import limit_library_threads

HEALTH_INTERVAL_SECONDS = 1.0
MAX_CAMERAS_PER_BATCH = 1
"""On a CPU a larger batch takes as long for each frame, and delays its first camera's events."""


def run_worker(channel: messages.Channel) -> None:
    limit_library_threads()
    Worker(channel, channel.recv()).run_loop()


class Worker:
    def __init__(self, channel: messages.Channel, spec: PipelineSpec) -> None:
        self._channel = channel
        self._inbox: deque[object] = deque()
        self._wakeup = threading.Event()
        threading.Thread(target=self._receive_messages, daemon=True).start()
        self._plugins, self._matcher = spec.build_components()
        warm_up_plugins(self._plugins)
        self._memory_trimmer = MemoryTrimmer()
        self._has_gallery = False
        self._assignments: tuple[messages.Assignment, ...] = ()
        self._runners: dict[int, CameraRunner] = {}
        """By assignment id."""
        self._recent_tracks = RecentTrackCache()
        self._is_stopping = False
        self._reported_at = time.monotonic()
        self._idle_seconds = 0.0

    def run_loop(self) -> None:
        while not self._is_stopping:
            self._wakeup.clear()
            if self._inbox:
                self._handle_messages([self._inbox.popleft() for _ in range(len(self._inbox))])
            if not self._process_cameras() and not self._is_stopping:
                self._wait_for_work()
        for runner in self._runners.values():
            runner.end_tracks()

    def _receive_messages(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._inbox.append(self._channel.recv())
                self._wakeup.set()
        self._inbox.append(messages.Stop())
        self._wakeup.set()

    def _process_cameras(self) -> bool:
        """Process the next frame of each camera, and return whether any had one."""
        tasks = (
            (runner, task) for runner in self._runners.values() if (task := runner.poll_task())
        )
        has_processed = False
        for batch in itertools.batched(tasks, MAX_CAMERAS_PER_BATCH, strict=False):
            for runner, result in run_tasks(self._plugins, dict(batch)).items():
                runner.complete_task(result)
            has_processed = True
            self._report_health_if_due()
        return has_processed

    def _wait_for_work(self) -> None:
        started_at = time.monotonic()
        self._wakeup.wait(self._reported_at + HEALTH_INTERVAL_SECONDS - started_at)
        self._idle_seconds += time.monotonic() - started_at
        self._report_health_if_due()

    def _report_health_if_due(self) -> None:
        if time.monotonic() >= self._reported_at + HEALTH_INTERVAL_SECONDS:
            self._report_health()

    def _report_health(self) -> None:
        now = time.monotonic()
        load = 1 - self._idle_seconds / max(now - self._reported_at, 1e-3)
        self._reported_at, self._idle_seconds = now, 0.0
        cameras = {
            assignment_id: runner.measure_health(load)
            for assignment_id, runner in self._runners.items()
        }
        self._channel.send(messages.WorkerHealth(cameras, load, os.getpid()))
        self._recent_tracks.evict_tracks()
        self._memory_trimmer.trim_if_due()

    def _handle_messages(self, inbox: list[object]) -> None:
        if updates := [update for update in inbox if isinstance(update, messages.GalleryUpdate)]:
            self._update_gallery(updates)
        for message in inbox:
            match message:
                case messages.SetAssignments():
                    self._assignments = message.assignments
                    self._recent_tracks.retention_seconds = message.track_retention_seconds
                case messages.Request():
                    value = self._handle_request(message.payload)
                    self._channel.send(messages.Response(message.id, value))
                case messages.Stop():
                    self._is_stopping = True
        if self._has_gallery:
            self._reconcile_runners()

    def _update_gallery(self, updates: list[messages.GalleryUpdate]) -> None:
        self._channel.send(messages.TrainingStarted())
        index = self._matcher.index
        sets = {enrolled.cache_key: enrolled for enrolled in index.sets}
        for update in updates:
            for key in update.removed_keys:
                del sets[key]
            sets.update((enrolled.cache_key, enrolled) for enrolled in update.added_sets)
        old_names = index.names
        index.update_gallery(tuple(sets.values()))
        self._has_gallery = True

        removed = {person_id: old_names[person_id] for person_id in old_names.keys() - index.names}
        live_tracks = [
            track for runner in self._runners.values() for track in runner.get_snapshots()
        ]
        self._recent_tracks.forget_people(removed, live_tracks)
        self._recent_tracks.rename_people(old_names, index.names)
        for runner in self._runners.values():
            runner.resume_decoding()  # the tracks must be matched again
        self._report_health()

    def _reconcile_runners(self) -> None:
        assignments = {assignment.id: assignment for assignment in self._assignments}
        for assignment_id in self._runners.keys() - assignments.keys():
            self._runners.pop(assignment_id).stop_capture()
        for assignment_id in sorted(assignments.keys() - self._runners.keys()):
            self._runners[assignment_id] = CameraRunner(
                assignments[assignment_id],
                self._plugins,
                self._matcher,
                self._recent_tracks,
                self._channel.send,
                self._wakeup.set,
            )

    def _handle_request(self, request: messages.RequestPayload) -> bytes | RecentTrack | None:
        runners = self._runners.values()
        if isinstance(request, messages.PreviewRequest):
            matching = (runner for runner in runners if runner.camera_name == request.camera)
            return next((runner.render_preview(request.width) for runner in matching), None)
        live_tracks = filter(None, (runner.find_live_track(request.track_id) for runner in runners))
        track = self._recent_tracks.find_track(request.track_id) or next(live_tracks, None)
        return update_neighbour_names(track, self._matcher.index.names) if track else None
