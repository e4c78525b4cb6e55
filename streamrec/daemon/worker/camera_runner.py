"""One camera on a worker: its capture thread, its pipeline and its health."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from streamrec.daemon.logs import format_exception_line
from streamrec.daemon.messages import Assignment, CameraHealth, EventBatch, SourceEnded
from streamrec.daemon.recent_track import RecentTrack
from streamrec.daemon.resolved_config import is_recording
from streamrec.daemon.worker.overload_monitor import OverloadMonitor
from streamrec.daemon.worker.preview import render_preview
from streamrec.daemon.worker.recent_tracks import RecentTrackCache, build_recent_track
from streamrec.errors import StreamrecError
from streamrec.imaging.frame import Frame
from streamrec.inference import ModelTask
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.recognition.matcher import Matcher
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.registry import Plugins
from streamrec.sources.activity import SceneActivity
from streamrec.sources.capture_thread import (
    CaptureConnected,
    CaptureDisconnected,
    CaptureFinished,
    CaptureThread,
)
from streamrec.wire.events import CameraDown, CameraUp, Event

PREVIEW_HOLD_SECONDS = 3.0
"""After a preview, decoding is not suspended for this long."""
ERROR_COOLDOWN_SECONDS = 3.0
"""After a plugin has raised, frames are skipped for this long."""
DECODER_TIMEOUT_SECONDS = 60.0
"""Far above every timeout of a capture thread, so its decoder must be hanging."""

log = logging.getLogger(__name__)


class CameraRunner:
    def __init__(
        self,
        assignment: Assignment,
        plugins: Plugins,
        matcher: Matcher,
        recent_tracks: RecentTrackCache,
        send_message: Callable[[object], None],
        wake_worker: Callable[[], None],
    ) -> None:
        self.camera_name = assignment.camera_name
        self._assignment = assignment
        self._recent_tracks = recent_tracks
        self._send_message = send_message
        self._create_pipeline = partial(
            CameraPipeline,
            self.camera_name,
            assignment.settings,
            plugins,
            matcher,
            self._cache_track,
        )
        self._pipeline = self._create_pipeline()
        self._activity = self._pipeline.get_activity()
        self._frame: Frame | None = None
        self._frame_count = 0
        self._overload_monitor = OverloadMonitor()
        self._preview_deadline = 0.0
        self._cooldown_deadline: float | None = None
        self._capture = CaptureThread(assignment.settings, self.get_activity, wake_worker)

    def get_activity(self) -> SceneActivity:
        """Return the latest snapshot. The capture thread reads nothing else of this runner."""
        return self._activity

    def poll_task(self) -> ModelTask[list[Event]] | None:
        """Handle the capture thread's messages up to the next frame, and return that frame's task.

        Its result must go to `complete_task`.
        """
        while (message := self._capture.poll_message()) is not None:
            match message:
                case Frame():
                    self._frame = message
                    if time.monotonic() >= (self._cooldown_deadline or 0):
                        return self._pipeline.process_frame(message)
                case CaptureConnected():
                    self._send_events([CameraUp(camera=self.camera_name, time=time.time())])
                case CaptureDisconnected() | CaptureFinished():
                    self._handle_source_end(message)
        return None

    def complete_task(self, result: list[Event] | Exception) -> None:
        if isinstance(result, Exception):
            self._handle_error(result)
            return
        self._frame_count += 1
        if time.monotonic() > self._preview_deadline:
            self._activity = self._pipeline.get_activity()
        else:
            self._activity = replace(self._pipeline.get_activity(), is_idle=False)
        if self._cooldown_deadline:
            self._cooldown_deadline = None
            result = [CameraUp(camera=self.camera_name, time=time.time()), *result]
        self._send_events(result)

    def resume_decoding(self) -> None:
        """Mark the scene as active until the pipeline has processed another frame."""
        self._activity = replace(self._activity, is_idle=False)

    def stop_capture(self) -> None:
        self._capture.stop()

    def end_tracks(self) -> None:
        self._send_events(self._pipeline.end_tracks())
        self._reset_pipeline()

    def measure_health(self, worker_load: float) -> CameraHealth:
        capture = self._capture
        is_hung = time.monotonic() - capture.last_progress_time > DECODER_TIMEOUT_SECONDS
        if is_hung and not is_recording(self._assignment.settings):
            raise StreamrecError(f"the decoder of {self.camera_name} hung, so its worker exited")
        return self._overload_monitor.measure_health(
            self._frame_count, capture.dropped_frame_count, capture.lag_seconds, worker_load
        )

    def get_snapshots(self) -> list[TrackSnapshot]:
        return self._pipeline.get_snapshots()

    def render_preview(self, width: int) -> bytes | None:
        self._preview_deadline = time.monotonic() + PREVIEW_HOLD_SECONDS
        self.resume_decoding()
        if self._frame is None:
            return None
        return render_preview(self._frame, width, self._assignment.settings, self.get_snapshots())

    def find_live_track(self, track_id: str) -> RecentTrack | None:
        for track in self.get_snapshots():
            if self._frame and track.track_id == track_id and self._recent_tracks.can_show(track):
                timestamp = self._frame.timestamp
                return build_recent_track(self.camera_name, track, timestamp, is_live=True)
        return None

    def _handle_source_end(self, message: CaptureDisconnected | CaptureFinished) -> None:
        try:
            self.end_tracks()
        except Exception as error:
            self._handle_error(error)
        self._frame = None
        settings = self._assignment.settings
        if isinstance(message, CaptureFinished):
            self._send_message(SourceEnded(self._assignment.id, None))
        elif is_recording(settings) and not settings.loop:
            self.stop_capture()
            self._send_message(SourceEnded(self._assignment.id, message.reason))
        else:
            self._report_down(message.reason)

    def _handle_error(self, error: Exception) -> None:
        """The pipeline's state is no longer reliable, so the supervisor ends its tracks."""
        log.error("Camera %s: a frame could not be processed.", self.camera_name, exc_info=error)
        self._reset_pipeline()
        self._cooldown_deadline = time.monotonic() + ERROR_COOLDOWN_SECONDS
        self._report_down(f"processing failed ({format_exception_line(error)})")

    def _reset_pipeline(self) -> None:
        self._pipeline = self._create_pipeline()
        self._activity = self._pipeline.get_activity()

    def _report_down(self, reason: str) -> None:
        self._send_events([CameraDown(camera=self.camera_name, time=time.time(), reason=reason)])

    def _send_events(self, events: list[Event]) -> None:
        if events:
            self._send_message(EventBatch(self._assignment.id, events))

    def _cache_track(self, track: TrackSnapshot) -> None:
        if self._frame:
            self._recent_tracks.add_track(self.camera_name, track, self._frame.timestamp)
