"""Commits events to the journal, and only then sends them."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import zmq

from streamrec.config import Config
from streamrec.daemon.publishing import replay
from streamrec.daemon.publishing.sockets import PublisherSockets
from streamrec.store.database import StoreError
from streamrec.store.journal import Journal
from streamrec.wire import codec
from streamrec.wire.events import Event, Heartbeat
from streamrec.wire.sockets import receive_pending_messages

POLL_INTERVAL_SECONDS = 0.2
HEARTBEAT_INTERVAL_SECONDS = 1.0
MIN_KEY_CHECK_INTERVAL_SECONDS = 0.1
MAX_REQUESTS_PER_POLL = 8
MAX_SUBSCRIPTIONS_PER_POLL = 1000

log = logging.getLogger(__name__)


class Publisher:
    """A task in `task_group` sends heartbeats and serves replay until the publisher is closed."""

    def __init__(
        self,
        config: Config,
        journal: Journal,
        task_group: asyncio.TaskGroup,
        is_journal_damaged: Callable[[], bool] = lambda: False,
    ) -> None:
        self._journal = journal
        self._is_journal_damaged = is_journal_damaged
        self._metadata = journal.get_metadata()
        self._sent_seq = self._metadata.newest_seq
        self._next_heartbeat_at = self._next_key_check_at = 0.0
        self._sockets = PublisherSockets(config.publish, config.state_directory)
        self._task = task_group.create_task(self._serve_sockets())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._task.cancel()
        self._send_heartbeat()
        self._sockets.close()

    def publish_events(self, events: Sequence[Event]) -> list[Event]:
        """Return the events as journalled. After a StoreError none was, so the caller may retry."""
        journalled_events = self._journal.append_events(events) if events else []
        self._send_new_events()
        return journalled_events

    async def _serve_sockets(self) -> None:
        while True:
            self._send_new_events()
            self._handle_replay_requests()
            now = time.monotonic()
            if now >= self._next_heartbeat_at:
                self._send_heartbeat()
            if now >= self._next_key_check_at:
                self._next_key_check_at = now + MIN_KEY_CHECK_INTERVAL_SECONDS
                self._sockets.enforce_revocations()
            await self._sockets.wait_until_readable(POLL_INTERVAL_SECONDS)

    def _send_new_events(self) -> None:
        """They are read from the journal, because `streamrec forget` also appends to it."""
        if list(receive_pending_messages(self._sockets.live, MAX_SUBSCRIPTIONS_PER_POLL)):
            self._send_heartbeat()
        with _log_store_errors():
            metadata = self._journal.get_metadata()
            if metadata.id != self._metadata.id:  # a salvage could not read the previous id
                self._metadata, self._sent_seq = metadata, metadata.origin_seq
            while self._sent_seq < metadata.newest_seq:
                page = self._journal.read_page(self._sent_seq, newest_seq=metadata.newest_seq)
                for message in page.items:
                    self._send_message(message)
                self._sent_seq = page.through_seq

    def _handle_replay_requests(self) -> None:
        socket = self._sockets.replay
        for *envelope, request in receive_pending_messages(socket, MAX_REQUESTS_PER_POLL):
            with _log_store_errors():
                reply = codec.pack_map(replay.handle_request(self._journal, request))
                # Refresh ZeroMQ's count of queued pages. With a stale count it may drop this one.
                socket.poll(0)
                socket.send_multipart([*envelope, reply])

    def _send_heartbeat(self) -> None:
        self._next_heartbeat_at = time.monotonic() + HEARTBEAT_INTERVAL_SECONDS
        heartbeat = Heartbeat(
            time=time.time(),
            seq=self._sent_seq,
            journal=self._metadata.id,
            origin=self._metadata.origin_seq,
            replay_port=self._sockets.replay_port,
            journal_damaged=self._is_journal_damaged() or None,
        )
        self._send_message(codec.to_map(heartbeat))

    def _send_message(self, message: codec.Map) -> None:
        topic, body = codec.encode_message(message)
        self._sockets.live.send(topic, zmq.SNDMORE)  # faster than `send_multipart`
        self._sockets.live.send(body)


@contextmanager
def _log_store_errors() -> Iterator[None]:
    """Log and suppress a StoreError, for work that is retried anyway."""
    try:
        yield
    except StoreError as error:
        log.warning("%s", error)
