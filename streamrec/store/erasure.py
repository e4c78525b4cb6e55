"""Runs the erasures that the erasure log lists as unfinished. Any process can do so.

Each step is idempotent, and none holds the journal's write lock for long.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from streamrec.store.database import WRITE_BATCH_INTERVAL_SECONDS, StoreError
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal

FOREGROUND_BUSY_TIMEOUT_SECONDS = 5.0
BACKGROUND_BUSY_TIMEOUT_SECONDS = 0.2

type ErasureStep = Callable[[Path, Sequence[int], float], None]
"""Takes the state directory, the person ids and the busy timeout in seconds."""


def finish_erasures(state_directory: Path, *, blocking: bool = True) -> str | None:
    """Run the steps of every unfinished erasure. Return the first error message, if any.

    A store that is locked or damaged does not stop the work on the other one.
    """
    busy_timeout_seconds = (
        FOREGROUND_BUSY_TIMEOUT_SECONDS if blocking else BACKGROUND_BUSY_TIMEOUT_SECONDS
    )
    error_messages: list[str] = []

    def run_steps(*steps: ErasureStep) -> None:
        for step in steps:
            try:
                step(state_directory, person_ids, busy_timeout_seconds)
            except StoreError as error:
                error_messages.append(str(error))

    with ErasureLog(state_directory, "existing") as erasure_log:
        person_ids = erasure_log.list_unfinished_ids()
        run_steps(_remove_from_gallery, _mark_in_journal)
        # Two processes that alternated on the journal's write lock would starve the daemon.
        lock = FileLock(state_directory / "erasure.lock", mode=0o660, blocking=blocking)
        try:
            with lock:
                run_steps(_scrub_gallery, _scrub_journal)
                if person_ids and not error_messages:
                    erasure_log.mark_finished(person_ids)
        except Timeout:
            pass  # the lock's holder finishes the work, and reports any failure
        except OSError as error:
            error_messages.append(f"Cannot lock {lock.lock_file}: {error.strerror}.")
    return error_messages[0] if error_messages else None


def _remove_from_gallery(
    state_directory: Path, person_ids: Sequence[int], busy_timeout_seconds: float
) -> None:
    with Gallery(state_directory, "existing", busy_timeout_seconds) as gallery:
        for person_id in person_ids:
            gallery.remove_person(person_id)


def _mark_in_journal(
    state_directory: Path, person_ids: Sequence[int], busy_timeout_seconds: float
) -> None:
    with Journal(state_directory, "existing", busy_timeout_seconds) as journal:
        if journal.database.exists:
            for person_id in person_ids:
                journal.mark_forgotten(person_id)


def _scrub_gallery(
    state_directory: Path, _person_ids: Sequence[int], busy_timeout_seconds: float
) -> None:
    with Gallery(state_directory, "existing", busy_timeout_seconds) as gallery:
        gallery.scrub_files()


def _scrub_journal(
    state_directory: Path, person_ids: Sequence[int], busy_timeout_seconds: float
) -> None:
    with Journal(state_directory, "existing", busy_timeout_seconds) as journal:
        if not (person_ids and journal.database.exists):
            return
        try:
            for person_id in person_ids:
                while journal.anonymise_events(person_id):
                    time.sleep(WRITE_BATCH_INTERVAL_SECONDS)
        finally:
            journal.database.truncate_wal()  # the WAL holds the deleted names
