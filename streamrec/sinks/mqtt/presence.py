"""The state of each camera that the retained MQTT messages show."""

from collections import defaultdict
from dataclasses import dataclass, field

from streamrec.wire import (
    CameraDown,
    CameraUp,
    Erased,
    Event,
    Forgotten,
    Identified,
    Retracted,
    TrackKey,
    TrackStarted,
    TrackSummary,
    reduce_open_tracks,
)


@dataclass
class CameraPresence:
    is_up: bool = False
    last_identified: Identified | None = None
    """The camera's latest `identified` event, which outlasts its track."""
    open_tracks: dict[TrackKey, TrackSummary] = field(default_factory=dict)

    @property
    def has_unknown_person(self) -> bool:
        return any(track.outcome == "unknown" for track in self.open_tracks.values())

    def apply_event(self, event: Event) -> None:
        self.open_tracks = reduce_open_tracks(self.open_tracks, event)
        match event:
            case CameraUp() | TrackStarted():  # the `camera_up` may have expired
                self.is_up = True
            case CameraDown():
                self.is_up = False
            case Identified():
                self.last_identified = event
            case Erased():
                self.last_identified = None
            case Retracted() if self.last_identified and self.last_identified.track == event.track:
                self.last_identified = None
            case Forgotten() if (
                self.last_identified and self.last_identified.person == event.person
            ):
                self.last_identified = None


class Presence:
    def __init__(self) -> None:
        self.cameras: defaultdict[str, CameraPresence] = defaultdict(CameraPresence)
        self._changed_cameras: set[str] = set()

    def apply_event(self, event: Event) -> None:
        """An event without a camera, such as `forgotten`, applies to every camera."""
        for camera in [event.camera] if event.camera else self.cameras:
            self.cameras[camera].apply_event(event)
            self._changed_cameras.add(camera)

    def pop_changed_cameras(self) -> dict[str, CameraPresence]:
        """Return the cameras that have had an event since the previous call."""
        changed_cameras, self._changed_cameras = self._changed_cameras, set()
        return {camera: self.cameras[camera] for camera in sorted(changed_cameras)}
