import json
import stat

import pytest
import zmq

from streamrec.config.publish import PublishSettings
from streamrec.daemon.publishing.authenticator import CurveAuthenticator
from streamrec.store.keys import KeyStore
from streamrec.wire import StreamrecError, Subscriber, codec
from streamrec.wire.client_key import ClientKey
from tests.support import find_free_port, run_cli
from tests.support.publishing import (
    TIMEOUT_SECONDS,
    PublisherThread,
    connect_raw_socket,
    make_camera_up_events,
    receive_events,
)

HANDSHAKE_FAILURES = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


@pytest.fixture
def issue_key(state_directory, tmp_path):
    def create_key_file(name):
        KeyStore(state_directory).issue_key(name, tmp_path / name)
        return tmp_path / name

    return create_key_file


@pytest.fixture
def curve_publisher(address, issue_key):
    issue_key("first")
    with PublisherThread(
        publish={"bind": address, "curve": True, "replay_port": find_free_port()}
    ) as publisher:
        yield publisher


def build_curve_options(key_file):
    key = json.loads(key_file.read_text())
    return {
        f"curve_{role}key": key[f"{role}_key"].encode() for role in ("server", "public", "secret")
    }


def can_connect(socket_type, address, key_file=None):
    with zmq.Context() as context, context.socket(socket_type) as socket:
        socket.linger = 0
        for option, value in (build_curve_options(key_file) if key_file else {}).items():
            setattr(socket, option, value)
        with socket.get_monitor_socket(
            HANDSHAKE_FAILURES | zmq.EVENT_HANDSHAKE_SUCCEEDED
        ) as monitor:
            socket.connect(address)
            assert monitor.poll(TIMEOUT_SECONDS * 1000)
            outcome = int.from_bytes(monitor.recv_multipart()[0][:2], "little")
            socket.disable_monitor()
    return outcome == zmq.EVENT_HANDSHAKE_SUCCEEDED


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]", "192.0.2.1", "eth0", "127.0.0.1.example"])
def test_any_address_beyond_loopback_needs_keys(host):
    assert PublishSettings(bind=f"tcp://{host}:5556").needs_keys


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_loopback_needs_no_keys(host):
    assert not PublishSettings(bind=f"tcp://{host}:5556").needs_keys


def test_the_publisher_does_not_start_without_keys(address):
    with pytest.raises(StreamrecError, match="streamrec keys new"):
        PublisherThread(publish={"bind": address, "curve": True}).start()


def test_a_new_key_works_immediately_for_live_events_and_replay(
    curve_publisher, address, issue_key
):
    published = curve_publisher.publish(*make_camera_up_events(2))
    with Subscriber(address, key=issue_key("new"), after=0) as remote, Subscriber(after=0) as local:
        assert receive_events(remote, 2) == receive_events(local, 2) == published
        assert curve_publisher.publish(*make_camera_up_events(1)) == receive_events(remote, 1)


def test_both_sockets_accept_only_listed_keys(
    curve_publisher, address, issue_key, state_directory, caplog
):
    allowed, revoked = issue_key("allowed"), issue_key("revoked")
    KeyStore(state_directory).revoke_key("revoked")
    replay_address = f"tcp://127.0.0.1:{curve_publisher.config.publish.replay_port}"
    for socket_type, target in ((zmq.SUB, address), (zmq.DEALER, replay_address)):
        outcomes = [can_connect(socket_type, target, key) for key in (allowed, revoked, None)]
        assert outcomes == [True, False, False]
    assert "Refused a subscriber at 127.0.0.1" in caplog.text


def test_curve_fails_closed_without_a_zap_handler(state_directory, issue_key, address):
    key = issue_key("allowed")
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        authenticator = CurveAuthenticator(context, KeyStore(state_directory))
        authenticator.require_key(socket)  # it is never started
        socket.bind(address)
        assert not can_connect(zmq.SUB, address, key)


def test_a_subscriber_without_a_key_gets_an_error(curve_publisher, address):
    with Subscriber(address) as subscriber, pytest.raises(StreamrecError, match="needs a key"):
        subscriber.receive(TIMEOUT_SECONDS)


def test_revocation_disconnects_that_client_and_others_lose_no_event(
    curve_publisher, address, issue_key, state_directory
):
    with (
        Subscriber(address, key=issue_key("kept"), after=0) as kept_subscriber,
        Subscriber(address, key=issue_key("revoked"), after=0) as revoked_subscriber,
    ):
        assert (
            curve_publisher.publish(*make_camera_up_events(1))
            == receive_events(kept_subscriber, 1)
            == receive_events(revoked_subscriber, 1)
        )
        KeyStore(state_directory).revoke_key("revoked")
        published = []
        with pytest.raises(StreamrecError, match="refused this key"):  # noqa: PT012
            while len(published) < 1000:
                published += curve_publisher.publish(*make_camera_up_events(1))
                revoked_subscriber.receive(0.05)
                revoked_subscriber.receive(0.05)
        published += curve_publisher.publish(*make_camera_up_events(1))
        assert receive_events(kept_subscriber, len(published)) == published


def test_revocation_closes_a_replay_connection(curve_publisher, issue_key, state_directory):
    replay_address = f"tcp://127.0.0.1:{curve_publisher.config.publish.replay_port}"
    with connect_raw_socket(
        zmq.REQ, replay_address, **build_curve_options(issue_key("revoked"))
    ) as client:
        client.send(codec.pack_map({"v": 1, "after": 0}))
        assert codec.unpack_map(client.recv())["events"] == []
        with client.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH) as refusals:
            KeyStore(state_directory).revoke_key("revoked")
            assert refusals.poll(TIMEOUT_SECONDS * 1000)
            client.disable_monitor()


def test_the_keys_command(state_directory, tmp_path):
    run_cli("keys", "new", "hall tablet", cwd=tmp_path)
    key_file = tmp_path / "hall tablet.key"
    key = ClientKey.read_file(key_file)
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    for file in (state_directory / "keys").iterdir():
        assert key.secret_key not in file.read_text()
        assert not file.stat().st_mode & stat.S_IRWXO
    [listed_key] = json.loads(run_cli("keys", "list", "--json").stdout)
    assert (listed_key["name"], listed_key["public_key"]) == ("hall tablet", key.public_key)
    assert "hall tablet" in run_cli("keys").stdout
    run_cli("keys", "revoke", "hall tablet")
    assert KeyStore(state_directory).list_clients() == []


def test_invalid_key_operations_are_reported_and_overwrite_nothing(
    state_directory, issue_key, tmp_path
):
    key_store, existing = KeyStore(state_directory), issue_key("first")
    for operation, expected_message in [
        (lambda: key_store.issue_key("first", tmp_path / "other"), "There is a key named"),
        (lambda: key_store.issue_key("second", existing), "exists already"),
        (lambda: key_store.issue_key("../out", tmp_path / "other"), "A key's name"),
        (lambda: key_store.revoke_key("frist"), "Did you mean 'first'"),
    ]:
        with pytest.raises(StreamrecError, match=expected_message):
            operation()
    assert [client.public_key for client in key_store.list_clients()] == [
        ClientKey.read_file(existing).public_key
    ]
