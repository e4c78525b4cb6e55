"""Builds the wire's events from tracks and decisions."""

from dataclasses import dataclass
from typing import Any

from streamrec.imaging.frame import FrameTimestamp
from streamrec.recognition.decision import Identify, IdentityState, ReportUnknown, Retract
from streamrec.recognition.gallery_index import Candidate
from streamrec.tracking.tracker import Track
from streamrec.wire.events import (
    Identified,
    Retracted,
    TrackEnded,
    TrackEvent,
    TrackStarted,
    Unknown,
)


@dataclass(frozen=True)
class EventFactory:
    """For the events of one frame."""

    camera_name: str
    timestamp: FrameTimestamp

    def build_start_event(self, track: Track) -> TrackStarted:
        return TrackStarted(**self._get_track_fields(track))

    def build_decision_event(self, decision: Identify | ReportUnknown | Retract) -> TrackEvent:
        fields = self._get_track_fields(decision.track)
        match decision:
            case Identify(_, person, match):
                return Identified(
                    **fields,
                    **_get_person_fields(person),
                    distance=person.distance,
                    threshold=match.threshold,
                    samples=match.sample_count,
                )
            case ReportUnknown(_, sample_count):
                return Unknown(**fields, samples=sample_count)
            case Retract(_, reason, person):
                return Retracted(**fields, **_get_person_fields(person), reason=reason.value)

    def build_end_event(self, track: Track, identity: IdentityState) -> TrackEnded:
        fields = self._get_track_fields(track) | _get_person_fields(identity.person)
        return TrackEnded(**fields, outcome=identity.outcome)

    def _get_track_fields(self, track: Track) -> dict[str, Any]:
        return {
            "camera": self.camera_name,
            "time": self.timestamp.wall_time,
            "position": self.timestamp.position,
            "track": track.id,
            "box": tuple(round(value) for value in track.motion.box),
            "zone": track.zone,
        }


def _get_person_fields(person: Candidate | None) -> dict[str, Any]:
    return {"name": person.name, "person": person.person_id} if person else {}
