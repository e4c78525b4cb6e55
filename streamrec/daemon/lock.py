"""Allows one daemon per state directory. A second would silently replace the first's sockets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from streamrec.errors import StreamrecError
from streamrec.store.directory import create_private_directory

LOCK_TIMEOUT_SECONDS = 1.0  # a daemon that was just killed may still hold the lock


@contextmanager
def lock_state_directory(state_directory: Path) -> Iterator[None]:
    create_private_directory(state_directory)
    lock = FileLock(state_directory / "daemon.lock", mode=0o660)
    try:
        lock.acquire(timeout=LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise StreamrecError(
            f"A daemon is already running on {state_directory}. Stop it first."
        ) from None
    try:
        yield
    finally:
        lock.release()
