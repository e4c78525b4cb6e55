"""Buffers events for the journal. They are written in batches, and kept while writes fail."""

import asyncio
import logging
import time
from collections import Counter
from contextlib import suppress

from streamrec.daemon.publishing.publisher import Publisher
from streamrec.store.database import StoreError
from streamrec.wire.events import Event

MAX_PENDING_EVENTS = 200_000
BATCH_SIZE = 2000
RETRY_INTERVAL_SECONDS = 1.0

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self) -> None:
        self.published_counts: Counter[str] = Counter()
        """By event type."""
        self._pending_events: list[Event] = []
        self._event_added = asyncio.Event()
        self._lost_count = 0
        self._error: StoreError | None = None
        self._retry_at = 0.0

    @property
    def pending_count(self) -> int:
        return len(self._pending_events)

    def add_event(self, event: Event) -> None:
        if len(self._pending_events) < MAX_PENDING_EVENTS:
            self._pending_events.append(event)
            self._event_added.set()
        else:
            self._lost_count += 1
            log.error("Too many events wait for the journal. New ones are being lost.")

    async def wait_for_events(self, timeout_seconds: float) -> None:
        """Return after the next `add_event`, or after `timeout_seconds`."""
        self._event_added.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event_added.wait(), timeout_seconds)

    def flush_events(self, publisher: Publisher, *, force: bool = False) -> None:
        """Does nothing for RETRY_INTERVAL_SECONDS after a failed write, unless `force` is set."""
        if not force and time.monotonic() < self._retry_at:
            return
        try:
            while self._pending_events:
                journalled_events = publisher.publish_events(self._pending_events[:BATCH_SIZE])
                self.published_counts.update(event.type for event in journalled_events)
                del self._pending_events[:BATCH_SIZE]
        except StoreError as error:
            log.error("Events wait in memory until the journal can be written. %s", error)
            self._error, self._retry_at = error, time.monotonic() + RETRY_INTERVAL_SECONDS
        else:
            if self._error:
                log.info("The journal can be written again.")
            self._error = None

    def get_problems(self) -> list[str]:
        problems = []
        if self._error:
            problems.append(f"{self.pending_count} events wait in memory. {self._error}")
        if self._lost_count:
            problems.append(
                f"{self._lost_count} events were lost while the journal could not be written."
            )
        return problems
