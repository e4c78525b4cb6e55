"""Socket addresses, and the host:port parser."""

import ipaddress
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamrec.errors import StreamrecError

MAX_IPC_PATH_BYTES = 103  # Linux allows 107, and macOS 103
MAX_PORT = 65535
HOST_PORT_PATTERN = re.compile(
    r"""
    (?P<host>
        \[[\w:.%-]+\]                               # IPv6
        | [0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%-]*       # IPv6 without brackets
        | [\w.-]+                                   # IPv4, a host name or an interface
        | \*
    )
    :(?P<port>[0-9]{1,5})
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class IpcAddress:
    path: Path

    def __str__(self) -> str:
        return f"ipc://{self.path}"

    @property
    def replay_address(self) -> IpcAddress:
        return IpcAddress(Path(f"{self.path}.replay"))


@dataclass(frozen=True)
class TcpAddress:
    host: str
    """An IPv6 address is in brackets."""
    port: int

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"

    @property
    def is_ipv6(self) -> bool:
        return self.host.startswith("[")

    @property
    def is_loopback(self) -> bool:
        return is_loopback_host(self.host)


type Address = IpcAddress | TcpAddress


def get_local_address(state_directory: Path) -> IpcAddress:
    """Return the address that the daemon always binds, for its own user and group."""
    return IpcAddress(state_directory / "events.sock")


def is_loopback_host(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback IP address. No name is resolved."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def split_host_port(text: str) -> tuple[str, int]:
    """Parse HOST:PORT into the host, without brackets, and the port. Raises ValueError."""
    match = HOST_PORT_PATTERN.fullmatch(text)
    if not (match and 0 < int(match["port"]) <= MAX_PORT):
        raise ValueError('it must be a host and a port, such as "127.0.0.1:8750"')
    return match["host"].strip("[]"), int(match["port"])


def parse_tcp_address(text: str) -> TcpAddress:
    """Parse [tcp://]HOST:PORT, with `localhost` as 127.0.0.1. Raises ValueError."""
    host, port = split_host_port(text.removeprefix("tcp://").removesuffix("/"))
    if ":" in host:
        return TcpAddress(f"[{host}]", port)
    return TcpAddress("127.0.0.1" if host == "localhost" else host, port)


def parse_address(text: str) -> Address:
    """Parse ipc://PATH or [tcp://]HOST:PORT. Raises StreamrecError."""
    if match := re.fullmatch(r"ipc://([^@*].*)", text):
        return IpcAddress(Path(match[1]).expanduser())
    try:
        return parse_tcp_address(text)
    except ValueError:
        raise StreamrecError(
            f"{text!r} is not an address such as tcp://127.0.0.1:5556 or ipc:///path."
        ) from None


@contextmanager
def open_endpoint(address: Address) -> Iterator[str]:
    """Yield the ZeroMQ endpoint. A path over MAX_IPC_PATH_BYTES is reached through a symlink."""
    if isinstance(address, TcpAddress) or len(os.fsencode(address.path)) <= MAX_IPC_PATH_BYTES:
        yield str(address)
        return
    with tempfile.TemporaryDirectory(prefix="streamrec-", dir="/tmp") as private_directory:
        symlink = Path(private_directory, "to")
        symlink.symlink_to(address.path.parent.absolute())
        yield f"ipc://{symlink / address.path.name}"
