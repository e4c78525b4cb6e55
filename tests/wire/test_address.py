from pathlib import Path

import pytest

from streamrec.wire import StreamrecError
from streamrec.wire.address import (
    IpcAddress,
    TcpAddress,
    is_loopback_host,
    parse_address,
    split_host_port,
)

INVALID_HOST_PORTS = ["", "8750", ":8750", "host", "host:", "host:0", "host:65536", "host:８０"]
INVALID_HOST_PORTS += ["host:80:80", "::1", "[::1]", "a b:80", "user@host:80", "udp://host:80"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("127.0.0.1:8750", ("127.0.0.1", 8750)),
        ("localhost:1", ("localhost", 1)),
        ("Büro-1.example:65535", ("Büro-1.example", 65535)),
        ("[::1]:80", ("::1", 80)),
        ("::1:80", ("::1", 80)),
        (":::80", ("::", 80)),
        ("[fe80::1%br-lan]:80", ("fe80::1%br-lan", 80)),
        ("*:80", ("*", 80)),
    ],
)
def test_split_host_port(text, expected):
    assert split_host_port(text) == expected


@pytest.mark.parametrize("text", [*INVALID_HOST_PORTS, "tcp://host:80", "host:80/"])
def test_split_host_port_rejects_invalid_text(text):
    with pytest.raises(ValueError, match="a host and a port"):
        split_host_port(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tcp://127.0.0.1:5556", TcpAddress("127.0.0.1", 5556)),
        ("localhost:5556/", TcpAddress("127.0.0.1", 5556)),
        ("tcp://[::1]:5556", TcpAddress("[::1]", 5556)),
        ("tcp://*:5556", TcpAddress("*", 5556)),
        ("ipc:///run/events.sock", IpcAddress(Path("/run/events.sock"))),
    ],
)
def test_parse_address_round_trips(text, expected):
    assert parse_address(text) == parse_address(str(expected)) == expected


@pytest.mark.parametrize("text", [*INVALID_HOST_PORTS, "ipc://", "ipc://@abstract", "ipc://*"])
def test_parse_address_rejects_invalid_text(text):
    with pytest.raises(StreamrecError, match="is not an address such as"):
        parse_address(text)


def test_is_loopback_host():
    assert all(map(is_loopback_host, ["localhost", "127.0.0.1", "127.8.0.1", "::1", "[::1]"]))
    assert not any(map(is_loopback_host, ["0.0.0.0", "*", "::", "localhost.example", "192.0.2.1"]))
