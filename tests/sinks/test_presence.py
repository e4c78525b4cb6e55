from streamrec.sinks.mqtt.presence import Presence
from streamrec.wire import CameraDown, Erased, Forgotten, Retracted, TrackEnded, Unknown
from tests.support.publishing import make_camera_up_events, make_identified_event, make_track_event

IDENTIFIED_EVENT = make_identified_event("NAME", 1)


def build_door_state(*events):
    presence = Presence()
    for event in events:
        presence.apply_event(event)
    return presence.cameras["door"]


def test_unknown_person_is_present_until_every_unknown_track_is_identified_or_ended():
    unknown_events = [make_track_event(Unknown, track_id, samples=5) for track_id in ("t1", "t2")]
    assert build_door_state(*unknown_events, IDENTIFIED_EVENT).has_unknown_person
    end_event = make_track_event(TrackEnded, "t2", outcome="unknown")
    assert build_door_state(*unknown_events, end_event).has_unknown_person
    assert not build_door_state(*unknown_events, IDENTIFIED_EVENT, end_event).has_unknown_person


def test_camera_down_clears_the_unknown_person():
    state = build_door_state(
        *make_camera_up_events(1),
        make_track_event(Unknown, samples=5),
        CameraDown(camera="door", time=1.0, reason="timeout"),
    )
    assert not state.is_up
    assert not state.has_unknown_person


def test_retraction_on_the_same_track_clears_the_last_person():
    for track_id, expected in ("t2", IDENTIFIED_EVENT), ("t1", None):
        retraction = make_track_event(Retracted, track_id, reason="")
        assert build_door_state(IDENTIFIED_EVENT, retraction).last_identified == expected


def test_forgetting_clears_the_last_person():
    assert build_door_state(IDENTIFIED_EVENT, Forgotten(time=1.0, person=2)).last_identified
    assert not build_door_state(IDENTIFIED_EVENT, Forgotten(time=1.0, person=1)).last_identified
    assert not build_door_state(IDENTIFIED_EVENT, make_track_event(Erased, "t2")).last_identified
