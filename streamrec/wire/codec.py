"""Conversion between typed events, msgpack maps and ZeroMQ frames."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import msgpack

from streamrec.errors import StreamrecError
from streamrec.wire.events import JOURNALLED_EVENT_CLASSES, Event, Expired, Heartbeat, Reset

VERSION = 1

type Map = dict[str, Any]
"""A decoded msgpack map: an event, a replay request or a replay page."""

_EVENT_CLASSES: tuple[type[Event], ...] = (*JOURNALLED_EVENT_CLASSES, Heartbeat, Expired, Reset)
EVENT_CLASSES_BY_TYPE = {event_class.type: event_class for event_class in _EVENT_CLASSES}
_FIELD_NAMES_BY_TYPE = {
    event_class.type: [field.name for field in fields(event_class)]
    for event_class in _EVENT_CLASSES
}


def to_map(event: Event) -> Map:
    """Return the event as a dict with the wire's keys. Fields that are None are omitted."""
    header = {"v": VERSION, "seq": event.seq, "type": event.type, "time": event.time}
    return header | {key: value for key, value in vars(event).items() if value is not None}


def from_map(message: Map) -> Event | None:
    """Return the typed event, or None for an unknown type. Unknown fields are ignored."""
    event_class = EVENT_CLASSES_BY_TYPE.get(message["type"])
    if event_class is None:
        return None
    values = {key: message[key] for key in _FIELD_NAMES_BY_TYPE[event_class.type] if key in message}
    if "box" in values:
        values["box"] = tuple(values["box"])
    return event_class(**values)


def build_topic(event_type: str, camera: str) -> bytes:
    """Escape `camera`, so that a subscription to camera `a` does not match camera `a/b`."""
    return f"{event_type}/{camera.replace('%', '%25').replace('/', '%2F')}/".encode()


def pack_map(message: Map) -> bytes:
    # A `reason` may quote a file name that is not valid UTF-8.
    frame: bytes = msgpack.packb(message, unicode_errors="replace")
    return frame


def unpack_map(frame: bytes) -> Map:
    message: Map = msgpack.unpackb(frame)
    return message


def encode_message(message: Map) -> list[bytes]:
    return [build_topic(message["type"], message["camera"]), pack_map(message)]


def decode_message(frames: Sequence[bytes]) -> Map:
    """Unpack the last frame of a live message or a replay page, and check its version."""
    try:
        message = unpack_map(frames[-1])
        version = message["v"]
    except ValueError, TypeError, KeyError:
        raise StreamrecError(
            "The peer sent a message that is not a streamrec event. Check the address."
        ) from None
    if version != VERSION:
        raise StreamrecError(
            f"The daemon uses version {version!r} of the wire format, and this client"
            f" version {VERSION}. Install the same release on both."
        )
    return message
