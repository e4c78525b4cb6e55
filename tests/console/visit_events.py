"""Builds the events of visits, for tests that fill the journal."""

from itertools import chain

from streamrec.wire.events import Identified, TrackEnded, TrackStarted, Unknown

NOON = 1_700_049_600  # Unix seconds, on 15 November 2023, UTC


def make_track_fields(track_id, camera="door", time=NOON):
    return {"track": track_id, "camera": camera, "time": time, "box": (1, 2, 3, 4)}


def make_visit_events(track_id, person=None, camera="door", time=NOON):
    """Return the events of a 5 s visit by `person`, or by an unknown face if it is None."""
    start_fields = make_track_fields(track_id, camera, time)
    end_fields = make_track_fields(track_id, camera, time + 5)
    if person is None:
        return [
            TrackStarted(**start_fields),
            Unknown(**start_fields, samples=4),
            TrackEnded(**end_fields, outcome="unknown"),
        ]
    identity = {"name": person.name, "person": person.id}
    return [
        TrackStarted(**start_fields),
        Identified(**start_fields, **identity, distance=0.4, threshold=0.9, samples=3),
        TrackEnded(**end_fields, **identity, outcome="identified"),
    ]


def append_visits(journal, *visits):
    journal.append_events(chain.from_iterable(visits))
