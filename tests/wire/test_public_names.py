"""Pins the names that subscribers depend on. Within wire version 1, names may only be added."""

import inspect
import json
from dataclasses import fields

import pytest

from streamrec import wire
from streamrec.wire import codec
from streamrec.wire.client_key import ClientKey

COMMON = {"camera": "door", "time": 1.5, "seq": 7}
NO_CAMERA = COMMON | {"camera": ""}
TRACK = COMMON | {"track": "t1", "box": (1, 2, 30, 40), "zone": "porch", "position": 0.5}
PERSON = {"name": "NAME", "person": 3}
JOURNAL = {"journal": "j", "origin": 2, "replay_port": 5557, "journal_damaged": True}

# The class name, the type, the topic, and a value for every field.
EVENTS = [
    ("TrackStarted", "track_started", b"track_started/door/", TRACK),
    (
        "Identified",
        "identified",
        b"identified/door/",
        TRACK | PERSON | {"distance": 0.5, "threshold": 0.75, "samples": 4},
    ),
    ("Unknown", "unknown", b"unknown/door/", TRACK | {"samples": 4}),
    ("Retracted", "retracted", b"retracted/door/", TRACK | PERSON | {"reason": "REASON"}),
    ("TrackEnded", "track_ended", b"track_ended/door/", TRACK | PERSON | {"outcome": "identified"}),
    ("Erased", "erased", b"erased/door/", TRACK),
    ("CameraUp", "camera_up", b"camera_up/door/", COMMON),
    ("CameraDown", "camera_down", b"camera_down/door/", COMMON | {"reason": "REASON"}),
    ("Forgotten", "forgotten", b"forgotten//", NO_CAMERA | {"person": 3}),
    ("Heartbeat", "heartbeat", b"heartbeat//", NO_CAMERA | JOURNAL),
    ("Expired", "expired", b"expired//", NO_CAMERA | {"first": 2, "damaged": True}),
    ("Reset", "reset", b"reset//", NO_CAMERA),
]


@pytest.mark.parametrize(("class_name", "event_type", "topic", "values"), EVENTS)
def test_event_type_topic_and_fields(class_name, event_type, topic, values):
    event = getattr(wire, class_name)(**values)
    message = wire.to_map(event)
    assert {field.name for field in fields(event)} == values.keys()
    assert message == {"v": 1, "type": event_type} | values
    assert codec.encode_message(message)[0] == topic
    assert codec.from_map(codec.decode_message(codec.encode_message(message))) == event


def test_every_event_type_is_pinned():
    assert codec.EVENT_CLASSES_BY_TYPE.keys() == {event_type for _, event_type, _, _ in EVENTS}


def test_topic_escapes_the_camera_name():
    message = wire.to_map(wire.CameraUp(camera="a/b 100%", time=1.0))
    assert codec.encode_message(message)[0] == b"camera_up/a%2Fb 100%25/"


def test_exported_names():
    expected = {class_name for class_name, *_ in EVENTS}
    expected |= {"Event", "TrackEvent", "to_map", "StreamrecError"}
    expected |= {"Subscriber", "AsyncSubscriber", "Cursor"}
    expected |= {"TrackKey", "TrackSummary"}
    expected |= {"reduce_track", "reduce_open_tracks", "summarise_tracks"}
    assert set(wire.__all__) == expected
    assert all(hasattr(wire, name) for name in expected)


@pytest.mark.parametrize("subscriber_class", [wire.Subscriber, wire.AsyncSubscriber])
def test_subscriber_parameters_and_members(subscriber_class):
    parameters = ["address", "cameras", "types", "after", "cursor_file", "key", "replay"]
    assert list(inspect.signature(subscriber_class).parameters) == parameters
    assert list(inspect.signature(subscriber_class.receive).parameters) == ["self", "timeout"]
    subscriber = subscriber_class()
    assert (subscriber.cursor, subscriber.connected, subscriber.caught_up) == (None, False, False)
    subscriber.close()


def test_cursor_fields_and_text():
    cursor = wire.Cursor(journal="5d1e", seq=7)
    assert str(cursor) == "5d1e:7"
    assert wire.Cursor.parse("5d1e:7") == cursor


def test_key_file_keys(tmp_path):
    content = {"server_key": "a" * 40, "public_key": "b" * 40, "secret_key": "c" * 40}
    (tmp_path / "client.key").write_text(json.dumps(content))
    assert json.loads(ClientKey.read_file(tmp_path / "client.key").to_json()) == content


def test_track_summary_members():
    assert {name for name in dir(wire.TrackSummary) if not name.startswith("_")} == {
        *("camera", "track_id", "started_at", "updated_at", "ended_at", "is_open", "seq"),
        *("box", "position", "zone", "last_known_zone", "outcome", "name", "person_id"),
        *("distance", "threshold", "retracted_name", "retracted_person_id", "build_end_event"),
    }
