import random
import socket
import stat
from contextlib import suppress
from types import SimpleNamespace

import msgpack
import pytest
import zmq

from streamrec.config import parse_config
from streamrec.daemon.publishing import replay
from streamrec.store.journal import Journal
from streamrec.wire import StreamrecError, Subscriber
from tests.support import find_free_port
from tests.support.publishing import (
    PublisherThread,
    connect_raw_socket,
    make_camera_up_events,
    receive_events,
)

ZMTP_3_NULL_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x01NULL" + bytes(48)


def get_replay_address(address):
    with Subscriber(address, types="heartbeat") as subscriber:
        return f"tcp://127.0.0.1:{receive_events(subscriber, 1)[0].replay_port}"


def test_a_raw_socket_filters_by_topic_and_a_slash_adds_no_topic_level(publisher, address):
    with connect_raw_socket(zmq.SUB, address) as raw_socket:
        raw_socket.subscribe("camera_up/a/")
        raw_socket.subscribe("heartbeat/")
        assert raw_socket.recv_multipart()[0] == b"heartbeat//"
        publisher.publish(*make_camera_up_events(1, "a/b"), *make_camera_up_events(1, "a"))
        while (frames := raw_socket.recv_multipart())[0] == b"heartbeat//":
            pass
    assert frames[0] == b"camera_up/a/"
    assert msgpack.unpackb(frames[1])["seq"] == 2


def test_the_default_sockets_are_private_however_long_the_path(tmp_path, monkeypatch):
    directory = tmp_path / ("deep" * 40)
    monkeypatch.setenv("STREAMREC_STATE_DIR", str(directory))
    with Subscriber(after=0) as early_subscriber, PublisherThread() as publisher:
        published = publisher.publish(*make_camera_up_events(2))
        with Subscriber(after=0) as late_subscriber:
            assert (
                receive_events(early_subscriber, 2)
                == receive_events(late_subscriber, 2)
                == published
            )
        assert sum(path.is_socket() for path in directory.iterdir()) == 2
        assert not any(
            path.stat().st_mode & stat.S_IRWXO for path in [directory, *directory.iterdir()]
        )
    assert not any(path.is_socket() for path in directory.iterdir())


def test_replay_uses_another_port_if_the_next_is_in_use():
    port = find_free_port()
    address = f"tcp://127.0.0.1:{port}"
    with socket.socket() as blocking_socket:
        with suppress(OSError):  # the port is already in use
            blocking_socket.bind(("127.0.0.1", port + 1))
        with PublisherThread(publish={"bind": address}) as publisher:
            published = publisher.publish(*make_camera_up_events(2))
            with Subscriber(address, after=0) as subscriber:
                assert receive_events(subscriber, 2) == published
            assert get_replay_address(address) != f"tcp://127.0.0.1:{port + 1}"


def test_an_address_in_use_is_refused_and_left_intact(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as blocking_socket:
        occupied_port = blocking_socket.getsockname()[1]
        for publish in (
            {"bind": f"localhost:{occupied_port}"},
            {"bind": f"localhost:{find_free_port()}", "replay_port": occupied_port},
        ):
            with pytest.raises(StreamrecError, match=f"{occupied_port}: Address already in use"):
                PublisherThread(publish=publish).start()

    (tmp_path / "file").write_text("content")
    with pytest.raises(StreamrecError, match="a file of that name"):
        PublisherThread(publish={"bind": f"ipc://{tmp_path}/file"}).start()
    assert (tmp_path / "file").read_text() == "content"

    shared_settings = {"bind": f"ipc://{tmp_path}/events"}
    with PublisherThread(publish=shared_settings):
        monkeypatch.setenv("STREAMREC_STATE_DIR", str(tmp_path / "other"))
        with pytest.raises(StreamrecError, match="Another daemon"):
            PublisherThread(publish=shared_settings).start()


@pytest.mark.parametrize(
    ("publish", "expected_message"),
    [
        ({"bind": "5556"}, "publish.bind: '5556' is not an address"),
        ({"bind": "tcp://127.0.0.1:70000"}, "not an address"),
        ({"bind": "ipc://@abstract"}, "not an address"),
        ({"bind": "tcp://0.0.0.0:5556", "curve": False}, "cannot be off"),
        ({"curve": True}, "need a tcp://"),
    ],
)
def test_invalid_publish_settings_are_reported(publish, expected_message, tmp_path):
    with pytest.raises(StreamrecError, match=expected_message):
        parse_config({"publish": publish}, tmp_path)


@pytest.mark.parametrize(("since", "after"), [(999.0, 1), (0, 1), (5000.0, 2), ("soon", 2)])
def test_a_delayed_request_starts_at_the_clients_start_time(
    state_directory, monkeypatch, since, after
):
    with Journal(state_directory) as journal:
        journal.append_events(
            [
                *make_camera_up_events(1, time=900.0),
                *make_camera_up_events(1, time=999.1),
                *make_camera_up_events(1, time=999.9),
            ]
        )
        monkeypatch.setattr(replay, "time", SimpleNamespace(time=lambda: 1000.0))
        request = msgpack.packb({"v": 1, "last_seconds": 0.5, "since": since})
        assert replay.handle_request(journal, request)["after"] == after


def test_an_invalid_request_gets_an_error(publisher, address):
    requests = [{"v": 2, "after": 0}, {"v": 1, "after": -1}, {"v": 1, "after": 2**64 - 1}, [], 7]
    requests += [{"v": 1, "after": "0"}, {"v": 1, "last_seconds": float("nan")}, {(1,): 1}]
    with connect_raw_socket(zmq.REQ, get_replay_address(address)) as client:
        for request in [
            *map(msgpack.packb, requests),
            b"",
            b"\xdd\xff\xff\xff\xff",
            b"\x91" * 4000,
        ]:
            client.send(request)
            assert "error" in msgpack.unpackb(client.recv())


def test_an_oversized_request_closes_the_connection(publisher, address):
    with connect_raw_socket(zmq.DEALER, get_replay_address(address)) as client:
        with client.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnections:
            client.send(bytes(100_000))
            assert disconnections.poll(60_000)
            client.disable_monitor()
        assert not client.poll(0)


def test_random_bytes_stop_neither_socket(publisher, address):
    rng = random.Random(3)
    replay_target = get_replay_address(address)
    for target, socket_type in ((address, zmq.XSUB), (replay_target, zmq.DEALER)):
        name = socket_type.name.encode()
        ready_command = b"\x05READY\x0bSocket-Type" + len(name).to_bytes(4) + name
        handshake = ZMTP_3_NULL_GREETING + bytes([4, len(ready_command)]) + ready_command
        for _ in range(150):
            prefix = rng.choice([b"", handshake, handshake[: rng.randrange(len(handshake))]])
            port = int(target.rpartition(":")[2])
            with socket.create_connection(("127.0.0.1", port)) as tcp_socket, suppress(OSError):
                tcp_socket.sendall(prefix + rng.randbytes(rng.choice([1, 20, 3000])))
                tcp_socket.shutdown(socket.SHUT_WR)
                while tcp_socket.recv(65536):
                    pass
        with connect_raw_socket(socket_type, target) as zmq_socket:
            for _ in range(100):
                frames = range(rng.randrange(1, 4))
                zmq_socket.send_multipart([rng.randbytes(rng.randrange(60)) for _ in frames])
    published = publisher.publish(*make_camera_up_events(3))
    with Subscriber(address, after=0) as subscriber:
        assert receive_events(subscriber, 3) == published
