"""The daemon's CURVE key, and the public keys of the allowed subscribers."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq

from streamrec.errors import StreamrecError, format_suggestion
from streamrec.store.directory import create_private_directory
from streamrec.wire.client_key import Z85_KEY_PATTERN, ClientKey


@dataclass(frozen=True)
class AllowedClient:
    name: str
    public_key: str
    creation_time: float
    """Unix seconds."""

    def to_dict(self) -> dict[str, object]:
        """The keys are public: `keys list --json`."""
        return {"name": self.name, "public_key": self.public_key, "made": self.creation_time}


class KeyStore:
    """Stores each key in its own file. It never stores a subscriber's secret key."""

    def __init__(self, state_directory: Path) -> None:
        self._directory = state_directory / "keys"
        self._server_secret_path = self._directory / "server.secret"

    def read_server_secret(self) -> bytes:
        try:
            secret = _read_key(self._server_secret_path)
        except FileNotFoundError:
            raise StreamrecError(
                "Publishing beyond loopback, or with curve, needs a list of allowed clients."
                " Make the first with `streamrec keys new NAME`."
            ) from None
        if not Z85_KEY_PATTERN.fullmatch(secret):
            raise StreamrecError(
                f"{self._server_secret_path} is damaged. Delete it, and make new keys."
            )
        return secret.encode()

    def list_clients(self) -> list[AllowedClient]:
        clients = []
        for path in sorted(self._directory.glob("*.public")):
            with suppress(FileNotFoundError):  # revoked concurrently
                clients.append(AllowedClient(path.stem, _read_key(path), path.stat().st_mtime))
        return clients

    def issue_key(self, name: str, key_file: Path) -> None:
        """Allow a new client, and write its key pair and the server's public key to `key_file`."""
        if not re.fullmatch(r"\w[\w .@-]{0,49}", name):
            raise StreamrecError("A key's name has up to 50 letters, digits, spaces and . _ - @")
        public_key_path = self._get_public_key_path(name)
        if public_key_path.exists():
            raise StreamrecError(f"There is a key named {name!r}. Revoke it, or use another name.")
        if key_file.exists():
            raise StreamrecError(f"{key_file} exists already. Name another file with --out.")
        create_private_directory(self._directory.parent)
        create_private_directory(self._directory)
        if not self._server_secret_path.exists():
            _write_new_file(self._server_secret_path, zmq.curve_keypair()[1].decode(), 0o640)
        server_public_key = zmq.curve_public(self.read_server_secret()).decode()
        public_key, secret_key = (key.decode() for key in zmq.curve_keypair())
        client_key = ClientKey(server_public_key, public_key, secret_key)
        _write_new_file(key_file, client_key.to_json(), 0o600)
        _write_new_file(public_key_path, public_key, 0o640)

    def revoke_key(self, name: str) -> None:
        names = [client.name for client in self.list_clients()]
        if name not in names:
            raise StreamrecError(
                f"There is no key named {name!r}. {format_suggestion(name, names)}"
            )
        self._get_public_key_path(name).unlink()

    def _get_public_key_path(self, name: str) -> Path:
        return self._directory / f"{name}.public"


def _read_key(path: Path) -> str:
    return path.read_text("ascii", "replace").strip()


def _write_new_file(path: Path, text: str, mode: int) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w") as file:
        file.write(text)
