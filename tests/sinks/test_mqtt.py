import json
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest
import trustme

from streamrec.config import parse_config
from streamrec.config.mqtt import MqttSettings
from streamrec.store.journal import Journal
from streamrec.store.retention import delete_events
from streamrec.wire import StreamrecError, TrackEnded, Unknown
from tests.sinks.mosquitto import Mosquitto, RecordingClient, require_mosquitto_program
from tests.support import run_cli, start_cli, wait_until
from tests.support.downloads import require_program
from tests.support.publishing import (
    PublisherThread,
    make_camera_up_events,
    make_identified_event,
    make_track_event,
    make_visit_events,
)

STATUS_TOPIC, DOOR_TOPIC = "streamrec/status", "streamrec/cameras/door"
NO_PERSON_PAYLOAD = {"name": None, "person": None, "time": None, "zone": None}


@pytest.fixture
def publisher():
    with PublisherThread() as publisher_thread:
        yield publisher_thread


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture
def client(broker):
    with RecordingClient(broker.port, "recorder") as recording_client:
        yield recording_client


@pytest.fixture
def write_config(tmp_path):
    def write_config(**settings):
        lines = [f"{key} = {json.dumps(value, default=str)}" for key, value in settings.items()]
        (tmp_path / "config.toml").write_text("\n".join(["[mqtt]", "host = '127.0.0.1'", *lines]))
        return tmp_path / "config.toml"

    return write_config


@contextmanager
def start_bridge(config, client):
    with start_cli("mqtt", "-c", config, stderr=subprocess.PIPE) as process:
        try:
            client.wait_for_payload(STATUS_TOPIC, "online")
            yield process
        finally:
            process.terminate()
            assert "Traceback" not in process.communicate()[1]
    client.wait_for_payload(STATUS_TOPIC, "offline")


def wait_for_last_person(client, name, camera_topic=DOOR_TOPIC):
    topic = f"{camera_topic}/last_person"
    wait_until(lambda: client.latest_payloads.get(topic, {}).get("name") == name)


def test_discovery_state_and_events_are_published(publisher, broker, client, write_config):
    publisher.publish(*make_camera_up_events(1), *make_camera_up_events(1, "back/yard #+ é"))
    with start_bridge(write_config(port=broker.port), client) as process:
        publisher.publish(
            *make_visit_events("Zoë {{ 1 }}", 4), make_track_event(Unknown, "t2", samples=5)
        )
        client.wait_for_payload(f"{DOOR_TOPIC}/unknown_person", "ON")
        retained = broker.read_retained_messages()
        publisher.publish(make_track_event(TrackEnded, "t2", outcome="unknown"))
        client.wait_for_payload(f"{DOOR_TOPIC}/unknown_person", "OFF")
        wait_until(lambda: 7 in client.events)
        second_run = run_cli("mqtt", "-c", write_config(port=broker.port), check=False)
        assert "already running" in second_run.stderr
    assert process.returncode == 0
    assert list(client.events) == [3, 4, 5, 6, 7]
    assert client.latest_payloads["streamrec/events/identified/door"]["name"] == "Zoë {{ 1 }}"
    assert retained[f"{DOOR_TOPIC}/last_person"]["name"] == "Zoë {{ 1 }}"
    assert retained[f"{DOOR_TOPIC}/availability"] == "online"
    assert not any("/events/" in topic for topic in retained)

    entities = {topic: value for topic, value in retained.items() if topic.endswith("/config")}
    assert len({entity["unique_id"] for entity in entities.values()}) == 6
    assert {entity["device"]["name"] for entity in entities.values()} == {"door", "back/yard #+ é"}
    for topic, entity in entities.items():
        assert re.fullmatch(r"homeassistant/(binary_)?sensor(/[a-zA-Z0-9_-]+){2}/config", topic)
        assert entity["state_topic"] in retained
        assert all(retained[source["topic"]] == "online" for source in entity["availability"])


def test_bridge_resumes_after_a_broker_daemon_or_bridge_outage(
    publisher, broker, client, write_config
):
    config = write_config(port=broker.port)
    with start_bridge(config, client) as process:
        publisher.publish(*make_camera_up_events(1))
        wait_until(lambda: 1 in client.events)

        broker.stop()
        publisher.publish(*make_visit_events("During the broker's outage", 1))
        broker.start()
        wait_until(lambda: 4 in client.events)

        publisher.stop()
        client.wait_for_payload(STATUS_TOPIC, "offline")
        publisher.start()
        publisher.publish(*make_visit_events("After the daemon's outage", 2))
        wait_until(lambda: 7 in client.events)
        client.wait_for_payload(STATUS_TOPIC, "online")
        process.kill()

    publisher.publish(*make_visit_events("Intermediate", 3), *make_visit_events("Last", 4))
    with start_bridge(config, client):
        wait_until(lambda: 13 in client.events)
        assert list(client.events) == list(range(1, 14))
        states = [
            message.payload for message in client.messages if message.topic.endswith("last_person")
        ]
        assert not any(b"Intermediate" in state for state in states)

        expected = broker.read_retained_messages()
        broker.stop()
        broker.start(clear_database=True)
        wait_until(lambda: broker.read_retained_messages() == expected)


def test_forget_clears_retained_names_even_if_the_bridge_was_down(
    publisher, broker, client, write_config, state_directory
):
    config, yard_topic = write_config(port=broker.port), "streamrec/cameras/yard"
    with Journal(state_directory) as journal:
        with start_bridge(config, client):
            publisher.publish(
                *make_visit_events("First", 1), *make_visit_events("Second", 2, camera="yard")
            )
            publisher.publish(*make_visit_events("Third", 3, camera="expired"))
            wait_for_last_person(client, "Third", "streamrec/cameras/expired")
            journal.mark_forgotten(1)
            client.wait_for_payload(f"{DOOR_TOPIC}/last_person", NO_PERSON_PAYLOAD)
            assert broker.read_retained_messages()[f"{yard_topic}/last_person"]["name"] == "Second"

        journal.mark_forgotten(2)
        assert not any(b"Second" in path.read_bytes() for path in state_directory.glob("mqtt*"))
        with start_bridge(config, client):
            client.wait_for_payload(f"{yard_topic}/last_person", NO_PERSON_PAYLOAD)
            retained = broker.read_retained_messages()
            assert retained["streamrec/cameras/expired/last_person"]["name"] == "Third"

        journal.mark_forgotten(3)
        # The `forgotten` event also expires before the bridge reads it.
        delete_events(journal, journal.get_metadata().newest_seq)
        with start_bridge(config, client):
            client.wait_for_payload("streamrec/cameras/expired/last_person", NO_PERSON_PAYLOAD)
    assert not re.search("First|Second|Third", str(broker.read_retained_messages()))


def test_replaced_journal_rebuilds_the_retained_state(
    publisher, broker, client, write_config, state_directory
):
    with start_bridge(write_config(port=broker.port), client):
        publisher.publish(*make_visit_events("Old journal", 1))
        wait_for_last_person(client, "Old journal")
        publisher.stop()
        for path in state_directory.glob(f"{Journal.file_name}*"):
            path.unlink()
        publisher.start()
        publisher.publish(*make_visit_events("New journal", 2, camera="yard"))
        wait_for_last_person(client, "New journal", "streamrec/cameras/yard")
        client.wait_for_payload(f"{DOOR_TOPIC}/last_person", NO_PERSON_PAYLOAD)
        wait_until(lambda: "streamrec/events/reset" in client.latest_payloads)
        client.wait_for_payload(STATUS_TOPIC, "online")


def test_denied_message_is_reported_and_sent_again(
    publisher, tmp_path, write_config, state_directory
):
    access_list, log_file = tmp_path / "acl", tmp_path / "bridge.log"
    access_list.write_text("topic streamrec/status\ntopic streamrec/cameras/#\n")
    with (
        Mosquitto(tmp_path, "allow_anonymous true", f"acl_file {access_list}") as broker,
        RecordingClient(broker.port) as client,
        log_file.open("w") as stderr,
        start_cli(
            "mqtt", "-c", write_config(port=broker.restricted_port), stderr=stderr
        ) as process,
        Journal(state_directory) as journal,
    ):
        try:
            client.wait_for_payload(STATUS_TOPIC, "online")
            publisher.publish(
                make_identified_event("Forgotten Meanwhile", 1), make_identified_event("Kept", 2)
            )
            wait_until(
                lambda: "denied a message on streamrec/events/identified" in log_file.read_text()
            )
            wait_for_last_person(client, "Kept")  # a denied topic delays no retained topic
            journal.mark_forgotten(1)
            assert client.events == {}

            access_list.write_text("topic #\n")
            broker.reload_config()
            wait_until(lambda: 3 in client.events)
            wait_until(
                lambda: sum(topic.endswith("/config") for topic in client.latest_payloads) == 3
            )
        finally:
            process.terminate()
    types = [event["type"] for event in client.events.values()]
    assert types == ["erased", "identified", "forgotten"]


def test_broker_without_mqtt_5_needs_the_protocol_key(publisher, broker, client, write_config):
    with socket.create_server(("127.0.0.1", 0)) as mqtt3_server:
        config = write_config(port=mqtt3_server.getsockname()[1])
        process = start_cli("mqtt", "-c", config, stderr=subprocess.PIPE)
        with process, mqtt3_server.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(bytes([0x20, 2, 0, 1]))  # CONNACK: unacceptable version
            assert 'set protocol = "3.1.1"' in process.communicate()[1]
    with start_bridge(write_config(port=broker.port, protocol="3.1.1"), client):
        publisher.publish(*make_visit_events("NAME", 1))
        wait_until(lambda: 3 in client.events)


def test_certificates_without_extensions_are_verified(publisher, tmp_path, write_config):
    for arguments in (  # the steps of mosquitto-tls(7)
        "req -new -x509 -nodes -subj /CN=authority -keyout ca.key -out ca.crt",
        "req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ):
        subprocess.run([require_program("openssl"), *arguments.split()], cwd=tmp_path, check=True)
    listener_options = [f"certfile {tmp_path}/server.crt", f"keyfile {tmp_path}/server.key"]
    with (
        Mosquitto(tmp_path, "allow_anonymous true", *listener_options) as broker,
        RecordingClient(broker.port) as client,
    ):
        config = write_config(port=broker.restricted_port, ca_file="ca.crt")
        # The certificate names localhost, not 127.0.0.1.
        assert "not trusted" in run_cli("mqtt", "-c", config, check=False).stderr
        config.write_text(config.read_text().replace("127.0.0.1", "localhost"))
        with start_bridge(config, client):
            publisher.publish(*make_visit_events("NAME", 1))
            wait_for_last_person(client, "NAME")


def test_tls_and_credentials(publisher, tmp_path, write_config):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("127.0.0.1", "client"):
        chain = authority.issue_cert(name).private_key_and_cert_chain_pem
        chain.write_to_path(tmp_path / f"{name}.pem")
    password_file = tmp_path / "password_file"
    program = require_mosquitto_program("mosquitto_passwd")
    subprocess.run([program, "-c", "-b", password_file, "user", "s3cret#"], check=True)
    listener_options = [
        f"password_file {password_file}",
        f"cafile {tmp_path}/ca.pem",
        "require_certificate true",
    ]
    listener_options += [f"{key} {tmp_path}/127.0.0.1.pem" for key in ("certfile", "keyfile")]

    with Mosquitto(tmp_path, *listener_options) as broker, RecordingClient(broker.port) as client:
        without_ca = {"port": broker.restricted_port, "username": "user", "cert_file": "client.pem"}
        with_ca = without_ca | {"ca_file": "ca.pem"}
        for settings, expected_error in [
            (with_ca | {"password": "s3cret-typo"}, "refused the connection"),
            (without_ca | {"password": "s3cret#"}, "certificate is not trusted"),
        ]:
            [line] = run_cli(
                "mqtt", "-c", write_config(**settings), check=False
            ).stderr.splitlines()
            assert expected_error in line
            assert "s3cret" not in line
        with start_bridge(write_config(**with_ca, password="s3cret#"), client):
            publisher.publish(*make_visit_events("NAME", 1))
            wait_for_last_person(client, "NAME")


@pytest.mark.parametrize(
    ("settings", "tls", "port"),
    [
        ({}, False, 1883),
        ({"host": "::1"}, False, 1883),
        ({"host": "broker.example"}, True, 8883),
        ({"host": "broker.example", "port": 1883}, True, 1883),
        ({"host": "broker.example", "tls": False}, False, 1883),
    ],
)
def test_tls_is_the_default_beyond_loopback(settings, tls, port):
    mqtt_settings = MqttSettings(**settings)
    assert (mqtt_settings.uses_tls, mqtt_settings.broker_port) == (tls, port)


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        ({"host": "mqtt://user:secret@broker.example"}, "mqtt.host: give only a name"),
        ({"host": "broker.example:1883"}, "mqtt.host: give only a name"),
        ({"prefix": "home/#"}, "mqtt.prefix"),
        ({"password": "secret"}, "needs a username"),
        ({"tls": False, "ca_file": "ca.pem"}, "need tls"),
    ],
)
def test_invalid_setting_is_reported_without_the_secret(settings, expected_error, tmp_path):
    with pytest.raises(StreamrecError, match=expected_error) as raised:
        parse_config({"mqtt": settings}, tmp_path)
    assert "secret" not in str(raised.value)
