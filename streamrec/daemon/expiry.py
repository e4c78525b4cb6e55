"""Deletes expired events in small batches, and reports wall-clock jumps."""

import logging
import time
from datetime import datetime

from streamrec.store import retention
from streamrec.store.database import StoreError
from streamrec.store.journal import Journal
from streamrec.store.retention_clock import (
    JUMP_TOLERANCE_SECONDS,
    ClockState,
    ClockUpdate,
    read_clock,
)

DAY_SECONDS = 86400
RETRY_INTERVAL_SECONDS = 5.0

log = logging.getLogger(__name__)


class JournalExpiry:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._clock_state: ClockState | None = None
        self._recorded_at = self._retry_at = 0.0
        self._expired_seq = 0

    @property
    def problem(self) -> str | None:
        """Jumps of under a day, such as overnight downtime, are only logged."""
        if self._clock_state and self._clock_state.pending_seconds > DAY_SECONDS:
            return _describe_expiry_delay(self._clock_state.pending_seconds)
        return None

    def run_step(self, keep_days: float, now: float) -> bool:
        """`now` is monotonic seconds. Return whether expired events remain."""
        if now < self._retry_at:
            return False
        try:
            if self._is_checkpoint_due(now):
                trusted_time = self._record_clock(now).trusted_time
                cutoff_time = trusted_time - keep_days * DAY_SECONDS
                self._expired_seq = retention.find_expired_seq(self._journal, cutoff_time)
            if self._expired_seq and not retention.delete_events(self._journal, self._expired_seq):
                self._expired_seq = 0
        except StoreError as error:
            log.warning("Old events cannot be deleted now. %s", error)
            self._retry_at = now + RETRY_INTERVAL_SECONDS
            return False
        return self._expired_seq > 0

    def _is_checkpoint_due(self, now: float) -> bool:
        if (
            self._clock_state is None
            or now - self._recorded_at >= retention.CHECKPOINT_INTERVAL_SECONDS
        ):
            return True
        return abs(time.time() - self._clock_state.reading.wall_time) > JUMP_TOLERANCE_SECONDS

    def _record_clock(self, now: float) -> ClockState:
        running_seconds = now - self._recorded_at if self._clock_state else 0.0
        update = retention.record_clock(self._journal, read_clock(), running_seconds)
        _log_jump(update, is_start=self._clock_state is None)
        self._clock_state, self._recorded_at = update.state, now
        return update.state


def _log_jump(update: ClockUpdate, is_start: bool) -> None:
    if update.jump_seconds < 0:
        log.warning("The clock has gone back by %s.", _format_duration(-update.jump_seconds))
    if update.state.pending_jumps and (update.jump_seconds > 0 or is_start):
        log.warning("%s", _describe_expiry_delay(update.state.pending_seconds))
    if update.invalid_after_seq is not None:
        log.warning("The earlier clock may have been behind, so its events are aged from now.")


def _describe_expiry_delay(jump_seconds: float) -> str:
    return (
        f"The clock is {_format_duration(jump_seconds)} later than the journal expected: it has "
        f"jumped, or the daemon was off. Expiry waits an hour before it counts that time. "
        f"If it is not {datetime.now():%Y-%m-%d %H:%M} now, correct the clock."
    )


def _format_duration(seconds: float) -> str:
    if seconds >= 2 * DAY_SECONDS:
        return f"{seconds / DAY_SECONDS:.0f} days"
    return f"{seconds / 3600:.1f} hours"
