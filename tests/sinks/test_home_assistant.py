"""Pins the MQTT topics and payloads, which users' automations depend on."""

import json

import pytest

from streamrec.sinks.mqtt.home_assistant import TopicLayout, slugify_name
from streamrec.sinks.mqtt.presence import Presence
from streamrec.wire import CameraDown, CameraUp, Expired, Forgotten, Reset, Unknown
from tests.support.publishing import make_identified_event, make_track_event

LAYOUT = TopicLayout("site", "ha")
DOOR_TOPIC = "site/cameras/door"


def build_retained_messages(*events):
    presence = Presence()
    for event in events:
        presence.apply_event(event)
    return LAYOUT.build_retained_messages("door", presence.cameras["door"])


def test_status_and_subscription_topics():
    assert LAYOUT.status_topic == "site/status"
    assert LAYOUT.last_person_filter == "site/cameras/+/last_person"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (CameraUp(camera="door", time=1.0), "site/events/camera_up/door"),
        (CameraUp(camera="a/b", time=1.0), "site/events/camera_up/a_b-c14cddc0"),
        (Forgotten(time=1.0, person=3), "site/events/forgotten"),
        (Expired(time=1.0, first=1), "site/events/expired"),
        (Reset(time=1.0), "site/events/reset"),
    ],
)
def test_event_topics(event, expected):
    assert LAYOUT.build_event_message(event)[0] == expected


def test_similar_camera_names_get_different_topics():
    assert len({slugify_name(name) for name in ("a_b", "a b", "a/b", "玄関", "裏口")}) == 5


def test_event_payload():
    _, payload = LAYOUT.build_event_message(CameraUp(camera="é", time=1.5, seq=7))
    assert payload == '{"v": 1, "seq": 7, "type": "camera_up", "time": 1.5, "camera": "é"}'


def test_state_payloads_of_an_occupied_camera():
    messages = build_retained_messages(
        CameraUp(camera="door", time=1.0),
        make_identified_event("NAME", 3, time=1700000000.5, zone="porch"),
        make_track_event(Unknown, "t2", samples=5),
    )
    assert list(messages.items())[3:] == [
        (
            f"{DOOR_TOPIC}/last_person",
            '{"name": "NAME", "person": 3, "time": "2023-11-14T22:13:20+00:00", "zone": "porch"}',
        ),
        (f"{DOOR_TOPIC}/unknown_person", "ON"),
        (f"{DOOR_TOPIC}/availability", "online"),
    ]


def test_state_payloads_of_a_camera_that_is_down():
    messages = build_retained_messages(CameraDown(camera="door", time=1.0, reason="REASON"))
    assert list(messages.items())[3:] == [
        (f"{DOOR_TOPIC}/last_person", '{"name": null, "person": null, "time": null, "zone": null}'),
        (f"{DOOR_TOPIC}/unknown_person", "OFF"),
        (f"{DOOR_TOPIC}/availability", "offline"),
    ]


def test_discovery_topics_and_payloads():
    messages = build_retained_messages(CameraUp(camera="door", time=1.0))
    common = {
        "device": {"identifiers": ["site_door"], "name": "door", "manufacturer": "streamrec"},
        "origin": {"name": "streamrec"},
        "availability": [{"topic": "site/status"}, {"topic": f"{DOOR_TOPIC}/availability"}],
        "availability_mode": "all",
    }
    assert {topic: json.loads(payload) for topic, payload in list(messages.items())[:3]} == {
        "ha/binary_sensor/site_door/availability/config": {
            **common,
            "name": "Camera",
            "unique_id": "site_door_availability",
            "state_topic": f"{DOOR_TOPIC}/availability",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
            "payload_on": "online",
            "payload_off": "offline",
            "availability": [{"topic": "site/status"}],
        },
        "ha/sensor/site_door/last_person/config": {
            **common,
            "name": "Last person",
            "unique_id": "site_door_last_person",
            "state_topic": f"{DOOR_TOPIC}/last_person",
            "icon": "mdi:face-recognition",
            "value_template": "{{ value_json.name }}",
            "json_attributes_topic": f"{DOOR_TOPIC}/last_person",
        },
        "ha/binary_sensor/site_door/unknown_person/config": {
            **common,
            "name": "Unknown person",
            "unique_id": "site_door_unknown_person",
            "state_topic": f"{DOOR_TOPIC}/unknown_person",
            "device_class": "occupancy",
        },
    }
