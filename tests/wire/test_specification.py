"""Checks the code against docs/wire.md."""

import json
import re
from dataclasses import fields
from pathlib import Path

import pytest

from streamrec.daemon.publishing import replay
from streamrec.store.retention import delete_events
from streamrec.wire import Heartbeat, StreamrecError, codec
from streamrec.wire.events import JOURNALLED_EVENT_CLASSES
from tests.support.publishing import make_camera_up_events

SPECIFICATION = (Path(__file__).parents[2] / "docs" / "wire.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^### (.*)\n([^#]*)", SPECIFICATION, re.MULTILINE))
EVENT, HEARTBEAT, REQUEST, REPLY = (
    (json.loads(value), bytes.fromhex(hex_digits))
    for value, hex_digits in re.findall(
        r"```json(.*?)```\s*```hex(.*?)```", SPECIFICATION, re.DOTALL
    )
)


def parse_documented_fields(section):
    """Map field field name to whether it is optional."""
    rows = re.findall(r"^\| `(\w+)` \| ([^|]*)", SECTIONS[section], re.MULTILINE)
    return {name: "optional" in field_type for name, field_type in rows}


def get_declared_fields(event_class):
    return {"v": False, "type": False} | {
        field.name: field.default is None for field in fields(event_class)
    }


def test_specified_types_match_the_event_classes():
    specified = {title.strip("`") for title in SECTIONS if title.startswith("`")}
    assert specified == {event_class.type for event_class in (*JOURNALLED_EVENT_CLASSES, Heartbeat)}


@pytest.mark.parametrize("event_class", [*JOURNALLED_EVENT_CLASSES, Heartbeat])
def test_specified_fields_match_the_event_class(event_class):
    expected = parse_documented_fields("Fields of every event") | parse_documented_fields(
        f"`{event_class.type}`"
    )
    if SECTIONS[f"`{event_class.type}`"].strip().startswith("Of a track"):
        expected |= parse_documented_fields("Fields of every event of a track")
    assert get_declared_fields(event_class) == expected


@pytest.mark.parametrize(("value", "golden_bytes"), [EVENT, HEARTBEAT])
def test_messages_have_the_golden_bytes(value, golden_bytes):
    topic, body = codec.encode_message(codec.to_map(codec.from_map(value)))
    assert body == golden_bytes
    assert f"with the topic `{topic.decode()}`" in SPECIFICATION
    assert codec.decode_message([topic, golden_bytes]) == value


def test_replay_has_the_golden_bytes(journal):
    journal.append_events(
        [*make_camera_up_events(1, time=1.0), *make_camera_up_events(1, time=1700000000.0)]
    )
    delete_events(journal, through_seq=1)
    page = replay.handle_request(journal, REQUEST[1]) | {"journal": REPLY[0]["journal"]}
    assert codec.pack_map(REQUEST[0]) == REQUEST[1]
    assert (page, codec.pack_map(page)) == REPLY


def test_unknown_fields_and_types_are_ignored_and_a_newer_version_is_rejected():
    value, _ = EVENT
    assert codec.from_map(value | {"future": 1}) == codec.from_map(value)
    assert codec.from_map(value | {"type": "future"}) is None
    with pytest.raises(StreamrecError, match="version 2"):
        codec.decode_message(codec.encode_message(value | {"v": 2}))
