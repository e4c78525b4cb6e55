"""The track reducer. The Hypothesis profile in conftest.py seeds the property tests."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.wire import (
    CameraDown,
    CameraUp,
    Erased,
    Expired,
    Forgotten,
    Heartbeat,
    Reset,
    Retracted,
    TrackEnded,
    TrackStarted,
    Unknown,
    reduce_open_tracks,
    reduce_track,
    summarise_tracks,
)
from tests.support.publishing import make_identified_event, make_track_event

KEY = "door", "t1"
PERSON_IDS = st.integers(1, 3)


@st.composite
def draw_track_events(draw, camera, track_id):
    """Draw a valid event sequence of one track, which may still be open."""
    track = {"camera": camera, "track": track_id}
    events = [make_track_event(TrackStarted, **track)]
    for is_match in draw(st.lists(st.booleans(), max_size=5)):
        if events[-1].type == "identified":
            person = {"name": events[-1].name, "person": events[-1].person}
            events.append(make_track_event(Retracted, reason="REASON", **person, **track))
        elif is_match:
            person_id = draw(PERSON_IDS)
            events.append(make_identified_event(f"Person {person_id}", person_id, **track))
        else:
            events.append(make_track_event(Unknown, samples=5, **track))
    if draw(st.booleans()):
        last = events[-1]
        outcome = last.type if last.type in ("identified", "unknown") else "unclear"
        person = {"name": last.name, "person": last.person} if outcome == "identified" else {}
        events.append(make_track_event(TrackEnded, outcome=outcome, **person, **track))
    return [replace(event, zone=draw(st.sampled_from([None, "a", "b"]))) for event in events]


@st.composite
def draw_event_stream(draw):
    """Interleave the events of several tracks. Two cameras can share a track id."""
    keys = st.tuples(st.sampled_from(["door", "yard"]), st.sampled_from(["t1", "t2", "t3"]))
    tracks = [draw(draw_track_events(*key)) for key in draw(st.lists(keys, unique=True))]
    indices = [index for index, events in enumerate(tracks) for _ in events]
    return [
        replace(tracks[index].pop(0), seq=seq, time=float(seq))
        for seq, index in enumerate(draw(st.permutations(indices)), 1)
    ]


def get_identity(track):
    return track.outcome, track.name, track.person_id, track.distance, track.threshold


@given(draw_event_stream())
def test_summary_depends_only_on_the_events_of_its_track(events):
    tracks = summarise_tracks(events)
    start_events = [event for event in events if isinstance(event, TrackStarted)]
    assert list(tracks) == [(event.camera, event.track) for event in start_events]
    for key, track in tracks.items():
        own_events = [event for event in events if (event.camera, event.track) == key]
        assert track == reduce(reduce_track, own_events, None)
        assert (track.started_at, track.seq) == (own_events[0].time, own_events[-1].seq)
        assert (track.name is not None) == (track.outcome == "identified")


@given(draw_event_stream(), st.integers(0, 30))
def test_batches_give_the_same_result_and_leave_the_input_unchanged(events, split_index):
    initial = summarise_tracks(events[:split_index])
    assert summarise_tracks(events[split_index:], initial) == summarise_tracks(events)
    reduce(reduce_open_tracks, events[split_index:], initial)
    assert initial == summarise_tracks(events[:split_index])


@given(draw_event_stream())
def test_open_tracks_are_those_without_an_end_event(events):
    ended_keys = {(event.camera, event.track) for event in events if isinstance(event, TrackEnded)}
    tracks = summarise_tracks(events)
    expected = {key: track for key, track in tracks.items() if key not in ended_keys}
    assert reduce(reduce_open_tracks, events, {}) == expected


@given(draw_track_events(*KEY))
def test_built_end_event_matches_the_real_one_and_needs_only_the_latest_event(events):
    if isinstance(events[-1], TrackEnded):
        *events, expected = events
        built = reduce(reduce_track, events, None).build_end_event(expected.time)
        assert built == replace(expected, zone=events[-1].zone)
    track = reduce(reduce_track, events, None)
    assert track.build_end_event(9.0) == reduce_track(None, events[-1]).build_end_event(9.0)
    ended = reduce_track(track, track.build_end_event(9.0))
    assert (get_identity(ended), ended.ended_at) == (get_identity(track), 9.0)


@settings(max_examples=40)
@given(draw_event_stream(), PERSON_IDS)
def test_forgotten_event_gives_the_same_state_as_a_replay_after_forget(events, person_id):
    with TemporaryDirectory() as directory, Journal(Path(directory)) as journal:
        journal.append_events(events)
        journal.mark_forgotten(person_id)
        replayed_events = journal.query_events(EventFilter())
    tracks = summarise_tracks([*events, Forgotten(time=0.0, person=person_id)])
    assert tracks == summarise_tracks(replayed_events)
    assert f"Person {person_id}" not in repr(tracks)


def test_retraction_clears_the_identity_and_records_the_name():
    track = reduce_track(None, make_identified_event("NAME", 3, zone="porch"))
    assert get_identity(track) == ("identified", "NAME", 3, 0.5, 0.75)
    track = reduce_track(track, make_track_event(Retracted, reason="", name="NAME", person=3))
    assert get_identity(track) == ("unclear", None, None, None, None)
    assert (track.retracted_name, track.retracted_person_id) == ("NAME", 3)
    assert (track.zone, track.last_known_zone) == (None, "porch")


def test_erased_event_replaces_an_unknown_outcome():
    events = [make_track_event(Unknown, samples=5), make_track_event(Erased)]
    assert summarise_tracks(events)[KEY].outcome == "unclear"


def test_end_event_alone_gives_the_identity():
    event = make_track_event(TrackEnded, outcome="identified", name="NAME", person=3)
    assert get_identity(reduce_track(None, event)) == ("identified", "NAME", 3, None, None)


def test_event_without_a_decision_keeps_the_identity():
    track = reduce_track(None, make_identified_event("NAME", 3))
    assert get_identity(reduce_track(track, make_track_event(TrackStarted))) == get_identity(track)


@pytest.mark.parametrize(
    ("event", "expected_cameras"),
    [
        (CameraUp(camera="door", time=1.0), ["yard"]),
        (CameraDown(camera="door", time=1.0, reason="REASON"), ["yard"]),
        (Expired(time=1.0, first=1), []),
        (Reset(time=1.0), []),
        (Heartbeat(time=1.0, journal="j", origin=0), ["door", "yard"]),
        (Forgotten(time=1.0, person=3), ["door", "yard"]),
    ],
)
def test_open_track_is_dropped_if_its_end_event_may_be_lost(event, expected_cameras):
    tracks = summarise_tracks(
        make_identified_event("NAME", 3, camera=camera) for camera in ("door", "yard")
    )
    assert [camera for camera, _ in reduce_open_tracks(tracks, event)] == expected_cameras
