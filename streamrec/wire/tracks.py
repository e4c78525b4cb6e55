"""The reducer of events into track state. Every function is pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from streamrec.wire.events import (
    CameraDown,
    CameraUp,
    Erased,
    Event,
    Expired,
    Forgotten,
    Identified,
    Outcome,
    Reset,
    Retracted,
    TrackEnded,
    TrackEvent,
    Unknown,
)

type TrackKey = tuple[str, str]
"""The camera name and the track id."""


@dataclass(frozen=True, kw_only=True, slots=True)
class TrackSummary:
    """The state of one track after its latest event. Times are Unix seconds."""

    camera: str
    track_id: str
    started_at: float
    """The time of the first event reduced: `track_started`, unless that was missed."""
    ended_at: float | None

    # From the latest event.
    updated_at: float
    seq: int
    box: tuple[int, int, int, int]
    position: float | None
    zone: str | None
    last_known_zone: str | None
    """The latest `zone` that was not None."""

    outcome: Outcome
    name: str | None
    person_id: int | None
    distance: float | None
    threshold: float | None
    retracted_name: str | None
    retracted_person_id: int | None

    @property
    def is_open(self) -> bool:
        return self.ended_at is None

    def build_end_event(self, time: float) -> TrackEnded:
        """Return the `track_ended` event that closes the track in its current state."""
        return TrackEnded(
            camera=self.camera,
            time=time,
            track=self.track_id,
            box=self.box,
            zone=self.zone,
            position=self.position,
            outcome=self.outcome,
            name=self.name,
            person=self.person_id,
        )


def reduce_track(previous: TrackSummary | None, event: TrackEvent) -> TrackSummary:
    """Return the state of a track after `event`. Any event can be the first."""
    outcome: Outcome = "unclear"
    name = person_id = distance = threshold = None
    retracted_name = previous.retracted_name if previous else None
    retracted_person_id = previous.retracted_person_id if previous else None
    match event:
        case Identified():
            outcome, name, person_id = "identified", event.name, event.person
            distance, threshold = event.distance, event.threshold
        case Unknown():
            outcome = "unknown"
        case Retracted():
            retracted_name, retracted_person_id = event.name, event.person
        case Erased():
            pass  # the person has been forgotten, so the outcome is unclear
        case TrackEnded():
            outcome, name, person_id = event.outcome, event.name, event.person
            if previous and previous.person_id == person_id:
                distance, threshold = previous.distance, previous.threshold
        case _ if previous:
            outcome, name, person_id = previous.outcome, previous.name, previous.person_id
            distance, threshold = previous.distance, previous.threshold
    return TrackSummary(
        camera=event.camera,
        track_id=event.track,
        started_at=previous.started_at if previous else event.time,
        ended_at=event.time if isinstance(event, TrackEnded) else None,
        updated_at=event.time,
        seq=event.seq,
        box=event.box,
        position=event.position,
        zone=event.zone,
        last_known_zone=event.zone or (previous.last_known_zone if previous else None),
        outcome=outcome,
        name=name,
        person_id=person_id,
        distance=distance,
        threshold=threshold,
        retracted_name=retracted_name,
        retracted_person_id=retracted_person_id,
    )


def summarise_tracks(
    events: Iterable[Event], initial: Mapping[TrackKey, TrackSummary] | None = None
) -> dict[TrackKey, TrackSummary]:
    """Reduce `events` onto a copy of `initial`. Ended tracks stay, in order of first event."""
    tracks = dict(initial or {})
    for event in events:
        if isinstance(event, TrackEvent):
            key = event.camera, event.track
            tracks[key] = reduce_track(tracks.get(key), event)
        elif isinstance(event, Forgotten):
            tracks = {key: _erase_person(track, event.person) for key, track in tracks.items()}
    return tracks


def reduce_open_tracks(
    open_tracks: Mapping[TrackKey, TrackSummary], event: Event
) -> dict[TrackKey, TrackSummary]:
    """Return the tracks that are open after `event`.

    A track is also dropped if its `track_ended` may have been lost, so that none stays for ever.
    """
    match event:
        case Expired() | Reset():
            return {}
        case CameraUp() | CameraDown():
            return {key: track for key, track in open_tracks.items() if key[0] != event.camera}
    tracks = summarise_tracks([event], open_tracks)
    return {key: track for key, track in tracks.items() if track.is_open}


def _erase_person(track: TrackSummary, person_id: int) -> TrackSummary:
    """Give the same result as a replay of the track's events after `forget`."""
    if track.retracted_person_id == person_id:
        track = replace(track, retracted_name=None, retracted_person_id=None)
    if track.person_id == person_id:
        track = replace(
            track, outcome="unclear", name=None, person_id=None, distance=None, threshold=None
        )
    return track
