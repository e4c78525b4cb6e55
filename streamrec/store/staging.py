"""Temporary directories for copies of the stores, and their removal after a kill."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

STAGING_PREFIX = ".streamrec-staging-"


@contextmanager
def create_staging_directory(state_directory: Path, parent_directory: Path) -> Iterator[Path]:
    """Yield a private directory in `parent_directory`, locked while it is in use.

    If it is outside `state_directory`, a symbolic link there lets any later command find it.
    """
    remove_stale_staging(parent_directory)
    with ExitStack() as cleanup:
        directory = Path(mkdtemp(prefix=STAGING_PREFIX, dir=parent_directory))
        link = state_directory / directory.name
        cleanup.callback(_remove_staging, link, directory)
        cleanup.enter_context(_create_lock(directory))
        with suppress(OSError):  # `link` equals `directory`, or the disk is full
            link.symlink_to(directory)
        yield directory


def remove_stale_staging(parent_directory: Path) -> None:
    """Remove the unlocked staging directories in `parent_directory`, or linked from it."""
    for entry in parent_directory.glob(f"{STAGING_PREFIX}*"):
        with suppress(OSError):  # it is locked, or is another user's
            directory = entry.resolve()
            if directory.name == entry.name:
                if directory.is_dir():
                    with _create_lock(directory):
                        pass
                _remove_staging(entry, directory)


def _create_lock(directory: Path) -> FileLock:
    return FileLock(directory / "lock", blocking=False)


def _remove_staging(link: Path, directory: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(directory)
    if link.is_symlink():
        link.unlink(missing_ok=True)
