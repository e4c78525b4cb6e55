"""Forwards events to an MQTT broker, and keeps its retained messages up to date."""

import logging
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from streamrec.backoff import ExponentialBackoff
from streamrec.config.mqtt import MqttSettings
from streamrec.sinks.mqtt.broker import BrokerConnection
from streamrec.sinks.mqtt.home_assistant import OFFLINE, ONLINE, TopicLayout, encode_last_person
from streamrec.sinks.mqtt.presence import Presence
from streamrec.sinks.runner import (
    POLL_INTERVAL_SECONDS,
    MessageRejectedError,
    create_retry_backoff,
)
from streamrec.wire import Event, Reset, Subscriber

log = logging.getLogger(__name__)


class MqttSink:
    """A `Sink` with a second subscription, which replays the whole journal on each connection.

    The retained state comes from that replay, so no name is stored on disk and no `forget` is
    missed. Only the current state is published: a replayed visit must not trigger an automation.
    """

    def __init__(self, settings: MqttSettings, address: str, key_file: Path | None) -> None:
        self._settings = settings
        self._address = address
        self._key_file = key_file
        self._layout = TopicLayout(settings.prefix, settings.discovery_prefix)
        self._connect()

    def send_event(self, event: Event) -> None:
        self._broker.publish_message(*self._layout.build_event_message(event))

    def poll(self) -> None:
        self._broker.check_connection()
        subscriber = self._state_subscriber
        while event := subscriber.receive(0 if subscriber.caught_up else POLL_INTERVAL_SECONDS):
            if isinstance(event, Reset):  # the state so far belongs to the replaced journal
                self.close()
                self._connect()
                return
            self._presence.apply_event(event)
        if subscriber.caught_up:
            self._publish_camera_states()
        if subscriber.caught_up or not subscriber.connected:
            status = ONLINE if subscriber.connected else OFFLINE
            self._retained.publish_messages({self._layout.status_topic: status})

    def close(self) -> None:
        self._resources.close()

    def _connect(self) -> None:
        will = self._layout.status_topic, OFFLINE
        with ExitStack() as resources:
            self._broker = resources.enter_context(
                BrokerConnection(self._settings, will, self._layout.last_person_filter)
            )
            self._state_subscriber = resources.enter_context(
                Subscriber(self._address, key=self._key_file, after=0)
            )
            self._resources = resources.pop_all()
        self._presence = Presence()
        self._retained = RetainedPublisher(self._broker)
        log.info("Forwarding events from %s to %s.", self._address, self._broker.address)

    def _publish_camera_states(self) -> None:
        for camera, state in self._presence.pop_changed_cameras().items():
            self._retained.publish_messages(self._layout.build_retained_messages(camera, state))
        # A camera whose events have all expired may still have a name retained on the broker.
        orphaned_topics = self._broker.retained_topics - self._retained.topics
        self._retained.publish_messages(dict.fromkeys(orphaned_topics, encode_last_person(None)))


class RetainedPublisher:
    """Publishes retained messages whose payload has changed.

    A rejected topic is retried on later calls with its latest payload, and delays no other topic.
    """

    def __init__(self, broker: BrokerConnection) -> None:
        self._broker = broker
        self._published_payloads: dict[str, str] = {}
        self._pending_payloads: dict[str, str] = {}
        self._backoffs: defaultdict[str, ExponentialBackoff] = defaultdict(create_retry_backoff)

    @property
    def topics(self) -> set[str]:
        """The topics that are published or pending."""
        return self._published_payloads.keys() | self._pending_payloads.keys()

    def publish_messages(self, payloads_by_topic: dict[str, str]) -> None:
        self._pending_payloads |= payloads_by_topic
        for topic, payload in list(self._pending_payloads.items()):
            is_unchanged = self._published_payloads.get(topic) == payload
            if is_unchanged or self._try_publish_message(topic, payload):
                del self._pending_payloads[topic]

    def _try_publish_message(self, topic: str, payload: str) -> bool:
        backoff = self._backoffs[topic]
        if not backoff.is_due(time.monotonic()):
            return False
        try:
            self._broker.publish_message(topic, payload, retain=True)
        except MessageRejectedError as error:
            log.error("%s", error)
            backoff.record_failure(time.monotonic())
            return False
        self._published_payloads[topic] = payload
        return True
