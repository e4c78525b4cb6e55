"""Each camera's state as published, which keeps the event stream consistent if a worker fails."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from streamrec.daemon.status import CameraState
from streamrec.wire import TrackKey, TrackSummary, reduce_open_tracks
from streamrec.wire.events import CameraDown, CameraUp, Event, TrackEvent

log = logging.getLogger(__name__)


@dataclass
class CameraRecord:
    state: CameraState = "starting"
    reason: str | None = None
    state_changed_at: float = field(default_factory=time.time)
    open_tracks: dict[TrackKey, TrackSummary] = field(default_factory=dict)


class CameraStateTable:
    """Ensures that each track ends once, and that `camera_up` and `camera_down` alternate."""

    def __init__(self, publish_event: Callable[[Event], None]) -> None:
        self.cameras: dict[str, CameraRecord] = {}
        self._publish_event = publish_event

    def set_cameras(self, camera_names: Iterable[str]) -> None:
        self.cameras = {name: self.cameras.get(name) or CameraRecord() for name in camera_names}

    def record_event(self, event: Event) -> None:
        record = self.cameras[event.camera]
        match event:
            case CameraDown():
                self.mark_down(event.camera, event.reason)
                return
            case CameraUp() if record.state == "up":
                return
            case CameraUp():
                log.info("Camera %s is up.", event.camera)
                record.state, record.reason, record.state_changed_at = "up", None, time.time()
            case TrackEvent():
                record.open_tracks = reduce_open_tracks(record.open_tracks, event)
        self._publish_event(event)

    def mark_down(self, camera_name: str, reason: str, log_level: int = logging.WARNING) -> None:
        record = self.cameras[camera_name]
        for track in record.open_tracks.values():
            self._publish_event(track.build_end_event(time.time()))
        record.open_tracks.clear()
        if reason != record.reason:
            log.log(log_level, "Camera %s is down: %s.", camera_name, reason.rstrip("."))
        record.reason = reason
        if record.state != "down":
            record.state, record.state_changed_at = "down", time.time()
            self._publish_event(
                CameraDown(camera=camera_name, time=record.state_changed_at, reason=reason)
            )

    def mark_interrupted(self, camera_name: str, reason: str) -> None:
        """Record that the daemon stopped the camera on purpose."""
        if self.cameras[camera_name].state == "up":
            self.mark_down(camera_name, reason, logging.INFO)

    def mark_ended(self, camera_name: str) -> None:
        self.mark_down(camera_name, "the file ended", logging.INFO)
        self.cameras[camera_name].state = "ended"
