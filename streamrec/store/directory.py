"""The state directory: creating and opening it, and explaining why it cannot be written."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamrec.errors import StreamrecError

NOT_WRITABLE_ERRNOS = frozenset({errno.EACCES, errno.EPERM, errno.EROFS})


def create_private_directory(directory: Path) -> None:
    """Create `directory` if it is missing. Raise StreamrecError if it is not writable."""
    try:
        directory.mkdir(mode=0o770, parents=True, exist_ok=True)
    except OSError as error:
        raise StreamrecError(
            f"Cannot create the state directory {directory}: {error.strerror}. Check state_dir."
        ) from None
    check_writable(directory)


@contextmanager
def open_directory(directory: Path) -> Iterator[int]:
    """Yield a file descriptor of `directory`."""
    directory_fd = os.open(directory, os.O_RDONLY)
    try:
        yield directory_fd
    finally:
        os.close(directory_fd)


def check_writable(path: Path) -> None:
    if not os.access(path, os.W_OK):
        raise StreamrecError(describe_not_writable(path))


def describe_not_writable(path: Path) -> str:
    return (
        f"{path} is read-only for this user, and streamrec writes to its state directory. "
        "Run the command as the directory's owner, fix its permissions or mount, or set state_dir."
    )
