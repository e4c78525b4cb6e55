"""Requests the running daemon's status, previews and recent tracks, or a config reload.

The protocol is HTTP on a Unix socket in the state directory, which only the daemon's user and
group can access. It is not a public interface: both ends are the same version.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode

from pydantic import ConfigDict, TypeAdapter

from streamrec.daemon.recent_track import RecentTrack
from streamrec.daemon.status import DaemonStatus
from streamrec.errors import StreamrecError
from streamrec.store.directory import open_directory

SOCKET_NAME = "control.sock"
MAX_SOCKET_PATH_BYTES = 107
TIMEOUT_SECONDS = 10.0

STATUS_ADAPTER = TypeAdapter(DaemonStatus)
TRACK_ADAPTER = TypeAdapter[RecentTrack | None](
    RecentTrack | None,
    config=ConfigDict(
        ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants"
    ),
)


class NotRunningError(StreamrecError):
    """No daemon listens on the state directory's control socket."""


class ControlClient:
    """Each call blocks and uses its own connection, so threads may share one client."""

    def __init__(self, state_directory: Path) -> None:
        self._state_directory = state_directory

    def get_status(self, *, check_journal: bool = False) -> DaemonStatus:
        """`check_journal` runs an integrity check first, which reads the whole file."""
        body = self._send_request("GET", "/status", {"check_journal": check_journal})
        return STATUS_ADAPTER.validate_json(body)

    def get_preview(self, camera: str, width: int = 640) -> bytes | None:
        """Return a JPEG with boxes, names and zones, or None while `camera` has no frame."""
        return self._send_request("GET", "/preview", {"camera": camera, "width": width}) or None

    def get_track(self, track_id: str) -> RecentTrack | None:
        """Return a live or recent track. Tracks are kept only while the console is enabled."""
        body = self._send_request("GET", "/track", {"id": track_id})
        return TRACK_ADAPTER.validate_json(body)

    def reload_config(self) -> None:
        """Raises StreamrecError if the daemon refuses the config. New models may take minutes."""
        self._send_request("POST", "/reload", {}, timeout_seconds=None)

    def _send_request(
        self,
        method: str,
        path: str,
        query: dict[str, object],
        timeout_seconds: float | None = TIMEOUT_SECONDS,
    ) -> bytes:
        directory = self._state_directory
        try:
            with closing(HTTPConnection("localhost")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(TIMEOUT_SECONDS)
                with open_socket_address(directory) as address:
                    connection.sock.connect(address)
                connection.sock.settimeout(timeout_seconds)
                connection.request(method, f"{path}?{urlencode(query, errors='replace')}")
                response = connection.getresponse()
                body = response.read()
        except FileNotFoundError, ConnectionRefusedError:
            raise NotRunningError(
                f"No daemon is running on {directory}. `streamrec run` starts one."
            ) from None
        except PermissionError:
            raise StreamrecError(
                f"Only the daemon's user and group may query the daemon on {directory}."
            ) from None
        except OSError, HTTPException:
            raise StreamrecError(f"The daemon on {directory} does not answer.") from None
        if response.status != HTTPStatus.OK:
            raise StreamrecError(body.decode(errors="replace"))
        return body


@contextmanager
def open_socket_address(state_directory: Path) -> Iterator[str]:
    """Yield the socket's path, through a directory descriptor if it is too long for AF_UNIX."""
    path = state_directory / SOCKET_NAME
    if len(os.fsencode(path)) <= MAX_SOCKET_PATH_BYTES:
        yield str(path)
        return
    with open_directory(state_directory) as fd:
        yield f"/proc/self/fd/{fd}/{SOCKET_NAME}"
