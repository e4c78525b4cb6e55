"""The blocking and asyncio clients, which deliver every event once and in order."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import zmq
import zmq.asyncio

from streamrec import paths
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.wire.address import get_local_address, parse_address
from streamrec.wire.client_key import ClientKey
from streamrec.wire.codec import EVENT_CLASSES_BY_TYPE
from streamrec.wire.connection import DaemonConnection
from streamrec.wire.cursor import Cursor, CursorFile
from streamrec.wire.events import Event, Expired, Heartbeat, Reset
from streamrec.wire.sequencer import Sequencer

log = logging.getLogger(__name__)

HEARTBEAT_TIMEOUT_SECONDS = 5.0
MAX_POLL_SECONDS = 0.5  # so that an overdue replay request is sent again
REPLAY_TIMEOUTS_BEFORE_WARNING = 4


class _SubscriberBase:
    """The non-blocking part of both clients."""

    def __init__(
        self,
        address: str | None = None,
        *,
        cameras: Iterable[str] | None = None,
        types: Iterable[str] | None = None,
        after: Cursor | str | int | None = None,
        cursor_file: Path | str | None = None,
        key: Path | str | None = None,
        replay: str | None = None,
    ) -> None:
        """
        address: tcp://HOST:PORT or ipc://PATH. By default, the socket in the state directory.
        cameras, types: deliver only these. By default all, except heartbeats.
        after: a cursor or a seq to start after. 0 is the whole journal; None is from now.
        cursor_file: persists the cursor between runs. Once written, it overrides `after`.
        key: a file from `streamrec keys new`, for a daemon that requires CURVE.
        replay: the replay socket's address, if a tunnel maps it to another port.
        """
        self._cameras = None if cameras is None else {"", *_build_string_set(cameras)}
        self._event_types = _resolve_event_types(types)
        start_cursor = None if after is None else Cursor.parse(str(after))
        self._connection = DaemonConnection(
            parse_address(address) if address else get_local_address(paths.get_state_directory()),
            ClientKey.read_file(Path(key)) if key else None,
            parse_address(replay) if replay else None,
        )
        try:
            self._cursor_file = CursorFile(Path(cursor_file)) if cursor_file else None
        except StreamrecError:
            self._connection.close()
            raise
        self.cursor = (self._cursor_file and self._cursor_file.saved_cursor) or start_cursor
        """The position of the last event delivered. None until the starting position is known."""
        self._sequencer = Sequencer(self.cursor, time.monotonic())
        self._last_message_at = -math.inf
        self._is_journal_damaged = False

    @property
    def connected(self) -> bool:
        """Whether `receive` has read a message from the daemon in the last 5 s."""
        return time.monotonic() - self._last_message_at < HEARTBEAT_TIMEOUT_SECONDS

    @property
    def caught_up(self) -> bool:
        """Whether every event up to the newest known seq has been delivered."""
        return self._sequencer.is_caught_up

    def close(self) -> None:
        """Close the sockets. The last event counts as handled."""
        self._release_resources(is_last_event_handled=True)

    def _release_resources(self, *, is_last_event_handled: bool) -> None:
        if self._cursor_file:
            if is_last_event_handled:
                self._save_cursor()
            self._cursor_file.close()
            self._cursor_file = None
        self._connection.close()

    def _save_cursor(self) -> None:
        if self._cursor_file and self.cursor:
            self._cursor_file.save_cursor(self.cursor)

    def _pop_event(self) -> Event | None:
        """Acknowledge the previous event, and return the next one if it has arrived."""
        if not self._sequencer.deliveries:
            self._exchange_messages()
        while self._sequencer.deliveries:
            delivery = self._sequencer.deliveries.popleft()
            if delivery.event and self._is_selected(delivery.event):
                self._save_cursor()
                self.cursor = delivery.cursor
                return delivery.event
            if isinstance(delivery.event, Expired | Reset):
                log.warning("%s", delivery.event)  # a filter must not hide a loss of events
            self.cursor = delivery.cursor
        self._save_cursor()
        return None

    def _exchange_messages(self) -> None:
        now = time.monotonic()
        for message in self._connection.receive_live_messages():
            self._sequencer.handle_live_message(message)
            self._last_message_at = now
            if message["type"] == Heartbeat.type:
                self._report_journal_damage(bool(message.get("journal_damaged")))
        for page in self._connection.receive_replay_pages():
            if "error" in page:
                log.warning("The daemon cannot replay events. %s", page["error"])
            self._sequencer.handle_replay_page(page)
        if request := self._sequencer.poll_replay_request(now):
            self._connection.send_replay_request(request)
            if self._sequencer.timeout_count == REPLAY_TIMEOUTS_BEFORE_WARNING and self.connected:
                log.warning(
                    "Events are missing, and %s does not answer.", self._connection.replay_address
                )

    def _report_journal_damage(self, is_damaged: bool) -> None:
        if is_damaged and not self._is_journal_damaged:
            log.warning("The daemon's journal is damaged, so events may be missing or late.")
        self._is_journal_damaged = is_damaged

    def _is_selected(self, event: Event) -> bool:
        has_selected_camera = self._cameras is None or event.camera in self._cameras
        return has_selected_camera and event.type in self._event_types


class Subscriber(_SubscriberBase):
    """An iterator of typed events, and a context manager. It is not thread-safe."""

    def receive(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None after `timeout` seconds."""
        deadline = _compute_deadline(timeout)
        while not (event := self._pop_event()) and (timeout_ms := _compute_poll_ms(deadline)):
            poller = zmq.Poller()
            self._connection.register_sockets(poller)
            poller.poll(timeout_ms)
        return event

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not (event := self.receive()):
            pass
        return event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._release_resources(is_last_event_handled=error_type is None)


class AsyncSubscriber(_SubscriberBase):
    """`Subscriber` for `async with` and `async for`. Cancelling `receive` loses no event."""

    async def receive(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None after `timeout` seconds."""
        deadline = _compute_deadline(timeout)
        await asyncio.sleep(0)  # a long replay must not starve other tasks
        while not (event := self._pop_event()) and (timeout_ms := _compute_poll_ms(deadline)):
            poller = zmq.asyncio.Poller()
            self._connection.register_sockets(poller)
            await poller.poll(timeout_ms)
        return event

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not (event := await self.receive()):
            pass
        return event

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._release_resources(is_last_event_handled=error_type is None)


def _resolve_event_types(types: Iterable[str] | None) -> set[str]:
    if types is None:
        return EVENT_CLASSES_BY_TYPE.keys() - {Heartbeat.type}
    event_types = _build_string_set(types)
    if invalid_types := event_types - EVENT_CLASSES_BY_TYPE.keys():
        invalid_type = min(invalid_types)
        suggestion = format_suggestion(invalid_type, EVENT_CLASSES_BY_TYPE)
        raise StreamrecError(f"No event has the type {invalid_type!r}. {suggestion}")
    return event_types


def _build_string_set(values: Iterable[str]) -> set[str]:
    """Treat a bare string as one value, not as its characters."""
    return {values} if isinstance(values, str) else set(values)


def _compute_deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


def _compute_poll_ms(deadline: float) -> int:
    """Return the timeout of the next poll in milliseconds: 0 once `deadline` has passed."""
    return math.ceil(1000 * min(max(deadline - time.monotonic(), 0), MAX_POLL_SECONDS))
