"""Reads the journal as visits. A visit is the summary of one track."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from streamrec.console.http_helpers import MAX_INTEGER, BoundedInteger
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.wire.events import Identified, TrackEvent, TrackStarted
from streamrec.wire.tracks import TrackSummary, summarise_tracks

SQLITE_NO_LIMIT = -1


class VisitQuery(BaseModel):
    """The field names are the query parameters of `GET /api/visits`."""

    person: BoundedInteger | None = None
    camera: str | None = None
    outcome: Literal["identified", "unknown"] | None = None
    since: FiniteFloat | None = None
    until: FiniteFloat | None = None
    before: BoundedInteger = MAX_INTEGER
    """A pagination cursor: the `older` of the previous page."""
    limit: int = Field(30, ge=1, le=200)
    seen: BoundedInteger | None = None
    """The `newest` of an earlier response, which makes the request conditional."""


@dataclass(frozen=True)
class VisitPage:
    visits: list[TrackSummary]
    next_cursor: int | None
    """The `before` of the next, older page. None on the last page."""
    newest_seq: int

    def to_dict(self) -> dict[str, object]:
        visits = [_serialise_visit(visit) for visit in self.visits]
        return {"visits": visits, "older": self.next_cursor, "newest": self.newest_seq}


def read_visits(journal: Journal, query: VisitQuery) -> VisitPage | None:
    """Return visits newest first, or None if the journal's newest seq is still `query.seen`."""
    newest_seq = journal.get_metadata().newest_seq
    if newest_seq == query.seen:
        return None
    # One event type selects the page's tracks. All their events are then read and reduced.
    event_type = query.outcome or (TrackStarted.type if query.person is None else Identified.type)
    page_filter = EventFilter(
        types=[event_type],
        person_id=query.person,
        camera=query.camera,
        since=query.since,
        until=query.until,
        before_seq=query.before,
    )
    events = journal.query_events(page_filter, query.limit + 1, newest_first=True)
    page_events = [event for event in events[: query.limit] if isinstance(event, TrackEvent)]
    track_filter = EventFilter(tracks={event.track for event in page_events})
    tracks = summarise_tracks(journal.query_events(track_filter, SQLITE_NO_LIMIT))
    track_keys = dict.fromkeys((event.camera, event.track) for event in page_events)
    next_cursor = page_events[-1].seq if len(events) > query.limit else None
    return VisitPage([tracks[key] for key in track_keys if key in tracks], next_cursor, newest_seq)


def _serialise_visit(track: TrackSummary) -> dict[str, object]:
    return {
        "track": track.track_id,
        "camera": track.camera,
        "started": track.started_at,
        "ended": track.ended_at,
        "zone": track.last_known_zone,
        "outcome": track.outcome,
        "name": track.name,
        "person": track.person_id,
        "distance": track.distance,
        "threshold": track.threshold,
        "retracted": track.retracted_name,
    }
