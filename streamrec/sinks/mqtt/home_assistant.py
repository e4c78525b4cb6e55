"""The MQTT topics and payloads, including Home Assistant's discovery messages."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime

from streamrec.sinks.mqtt.presence import CameraPresence
from streamrec.wire import Event, Identified, to_map

ONLINE, OFFLINE = "online", "offline"


@dataclass(frozen=True)
class TopicLayout:
    prefix: str
    discovery_prefix: str

    @property
    def status_topic(self) -> str:
        """Its payload is ONLINE while both the sink and the daemon are running."""
        return f"{self.prefix}/status"

    @property
    def last_person_filter(self) -> str:
        """The topic filter that matches `last_person` of every camera."""
        return f"{self.prefix}/cameras/+/last_person"

    def build_event_message(self, event: Event) -> tuple[str, str]:
        """Return the topic and the payload."""
        camera_level = f"/{slugify_name(event.camera)}" if event.camera else ""
        return f"{self.prefix}/events/{event.type}{camera_level}", _encode_json(to_map(event))

    def build_retained_messages(self, camera: str, state: CameraPresence) -> dict[str, str]:
        """Return payloads by topic. Availability is last, so that no entity shows a stale value."""
        camera_topic = f"{self.prefix}/cameras/{slugify_name(camera)}"
        return self._build_discovery_messages(camera, camera_topic) | {
            f"{camera_topic}/last_person": encode_last_person(state.last_identified),
            f"{camera_topic}/unknown_person": "ON" if state.has_unknown_person else "OFF",
            f"{camera_topic}/availability": ONLINE if state.is_up else OFFLINE,
        }

    def _build_discovery_messages(self, camera: str, camera_topic: str) -> dict[str, str]:
        device_id = f"{slugify_name(self.prefix)}_{slugify_name(camera)}"
        common_config = {
            "device": {"identifiers": [device_id], "name": camera, "manufacturer": "streamrec"},
            "origin": {"name": "streamrec"},
            "availability": [
                {"topic": self.status_topic},
                {"topic": f"{camera_topic}/availability"},
            ],
            "availability_mode": "all",
        }
        entity_configs: dict[tuple[str, str], dict[str, object]] = {
            ("binary_sensor", "availability"): {
                "name": "Camera",
                "device_class": "connectivity",
                "entity_category": "diagnostic",
                "payload_on": ONLINE,
                "payload_off": OFFLINE,
                "availability": [{"topic": self.status_topic}],
            },
            ("sensor", "last_person"): {
                "name": "Last person",
                "icon": "mdi:face-recognition",
                "value_template": "{{ value_json.name }}",
                "json_attributes_topic": f"{camera_topic}/last_person",
            },
            ("binary_sensor", "unknown_person"): {
                "name": "Unknown person",
                "device_class": "occupancy",
            },
        }
        return {
            f"{self.discovery_prefix}/{component}/{device_id}/{entity}/config": _encode_json(
                common_config
                | entity_config
                | {"unique_id": f"{device_id}_{entity}", "state_topic": f"{camera_topic}/{entity}"}
            )
            for (component, entity), entity_config in entity_configs.items()
        }


def encode_last_person(event: Identified | None) -> str:
    """None gives null values, because Home Assistant keeps the old name on an empty payload."""
    if event is None:
        return _encode_json({"name": None, "person": None, "time": None, "zone": None})
    utc_time = datetime.fromtimestamp(event.time, UTC).isoformat(timespec="seconds")
    return _encode_json(
        {"name": event.name, "person": event.person, "time": utc_time, "zone": event.zone}
    )


def slugify_name(name: str) -> str:
    """Return a topic level that discovery allows. A hash suffix keeps different names distinct."""
    slug = re.sub(r"[^a-zA-Z0-9_-]+", "_", name)
    return slug if slug == name else f"{slug}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _encode_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
