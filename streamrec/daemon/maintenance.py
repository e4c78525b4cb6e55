"""Background work on the stores: finishing erasures, and checking for damage."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import override

from streamrec.daemon.polling import PollingThread
from streamrec.store.database import DamagedStoreError, Store, StoreError
from streamrec.store.erasure import finish_erasures
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery

MAX_CHECK_DUTY_CYCLE = 0.002
MIN_CHECK_INTERVAL_SECONDS = 5.0
MAX_REFRESH_SECONDS = 3.0

log = logging.getLogger(__name__)


class ErasureFinisher(PollingThread):
    """Finishes the erasures that a command began and could not finish."""

    def __init__(self, state_directory: Path) -> None:
        self._state_directory = state_directory
        self._erasures = ErasureLog(state_directory)
        self._erasures.import_from_journal()
        self._gallery = Gallery(state_directory)
        super().__init__()
        self._resources.push(self._erasures)
        self._resources.push(self._gallery)

    @override
    def _poll(self) -> str | None:
        if not (self._erasures.list_unfinished_ids() or self._gallery.is_scrub_due()):
            return None
        reason = finish_erasures(self._state_directory, blocking=False)
        return reason and f"An erasure is unfinished, and will be retried. {reason}"


class IntegrityMonitor(PollingThread):
    """Checks a store's file at the start, periodically, and whenever `get_damage_count` rises."""

    def __init__(
        self,
        store_class: type[Store],
        state_directory: Path,
        get_damage_count: Callable[[], int] = lambda: 0,
    ) -> None:
        self._store_class = store_class
        self._state_directory = state_directory
        self._get_damage_count = get_damage_count
        self._damage_count = 0
        self._next_check_at = self._check_seconds = 0.0
        super().__init__()

    def refresh_problem(self) -> None:
        """Check now, on the caller's thread, unless a check takes over MAX_REFRESH_SECONDS."""
        if self._poll_lock.acquire(timeout=MAX_REFRESH_SECONDS):
            try:
                if not self._needs_full_check() and self._check_seconds < MAX_REFRESH_SECONDS:
                    self._next_check_at = 0.0
                    self._update_problem()
            finally:
                self._poll_lock.release()

    def _needs_full_check(self) -> bool:
        """Whether the next check must also compare the indexes, which is several times slower."""
        return bool(self.problem) or self._get_damage_count() != self._damage_count

    @override
    def _poll(self) -> str | None:
        is_full_check = self._needs_full_check()
        self._damage_count = self._get_damage_count()
        start_time = time.monotonic()
        if not is_full_check and start_time < self._next_check_at:
            return None
        try:
            # A new connection, because an open one would answer from its page cache.
            with self._store_class(self._state_directory, "existing") as store:
                store.database.check_integrity(compare_indexes=is_full_check)
        except DamagedStoreError as error:
            return str(error)
        except StoreError as error:
            log.warning("%s", error)  # such as a full disk, which is not damage
        if not is_full_check:
            self._check_seconds = time.monotonic() - start_time
        interval_seconds = self._check_seconds / MAX_CHECK_DUTY_CYCLE
        self._next_check_at = start_time + max(MIN_CHECK_INTERVAL_SECONDS, interval_seconds)
        return None
