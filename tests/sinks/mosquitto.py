"""A real MQTT broker on loopback, and a client that records every message."""

import getpass
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import find_free_port, wait_until
from tests.support.downloads import report_missing_dependency
from tests.support.waiting import is_listening


def require_mosquitto_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    return path or report_missing_dependency("needs Mosquitto: apt-get install mosquitto")


class Mosquitto:
    """`port` is open to any client. `listener_options` are config lines for `restricted_port`.

    Sessions and retained messages persist across a restart, unless `clear_database` is set.
    """

    def __init__(self, directory, *listener_options):
        self.port, self.restricted_port = find_free_port(), find_free_port()
        self._directory = directory
        lines = [
            *(f"user {getpass.getuser()}", "per_listener_settings true", "set_tcp_nodelay true"),
            *("persistence true", f"persistence_location {directory}/"),
            *(f"listener {self.port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.restricted_port} 127.0.0.1", *listener_options),
        ]
        (directory / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, clear_database=False):
        if clear_database:
            (self._directory / "mosquitto.db").unlink()
        command = [require_mosquitto_program("mosquitto"), "-c", self._directory / "mosquitto.conf"]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.restricted_port))

    def reload_config(self):
        self._process.send_signal(signal.SIGHUP)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def read_retained_messages(self):
        """Return the retained payloads by topic. The marker arrives after the last of them."""
        with RecordingClient(self.port) as client:
            client.mqtt_client.publish("marker", "end", qos=1)
            wait_until(lambda: "marker" in client.latest_payloads)
        return {
            message.topic: decode_payload(message) for message in client.messages if message.retain
        }


class RecordingClient:
    """With a `client_id` the session persists, so the broker queues messages during an outage."""

    def __init__(self, port, client_id=""):
        self.messages, subscriptions = [], []
        client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        client.on_message = lambda _client, _userdata, message: self.messages.append(message)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscriptions.append(True)
        client.reconnect_delay_set(0.1, 0.1)
        client.connect("127.0.0.1", port)
        client.loop_start()
        self.mqtt_client = client
        wait_until(lambda: subscriptions)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.mqtt_client.disconnect()
        self.mqtt_client.loop_stop()

    @property
    def latest_payloads(self):
        return {message.topic: decode_payload(message) for message in self.messages}

    @property
    def events(self):
        """The events by seq, which removes the duplicates that QoS 1 allows."""
        events = [
            decode_payload(message) for message in self.messages if "/events/" in message.topic
        ]
        return {event["seq"]: event for event in events}

    def wait_for_payload(self, topic, payload):
        wait_until(
            lambda: self.latest_payloads.get(topic) == payload, description=f"{payload} on {topic}"
        )


def decode_payload(message):
    with suppress(ValueError):
        return json.loads(message.payload)
    return message.payload.decode()
