"""The subscriber's protocol, without I/O: merges live messages and replay pages in seq order."""

import time
from collections import deque
from dataclasses import dataclass

from streamrec.wire import codec
from streamrec.wire.cursor import Cursor
from streamrec.wire.events import Event, Expired, Heartbeat, Reset

REPLAY_TIMEOUT_SECONDS = 2.0
MAX_BUFFERED_MESSAGES = 10_000


@dataclass(frozen=True)
class Delivery:
    """An event and the cursor after it. If `event` is None, only the cursor advances."""

    event: Event | None
    cursor: Cursor


class Sequencer:
    """`now` is seconds on a monotonic clock. If `cursor` is None, the sequence starts at `now`."""

    def __init__(self, cursor: Cursor | None, now: float) -> None:
        self.deliveries: deque[Delivery] = deque()
        self.timeout_count = 0
        """The number of consecutive replay requests that have timed out."""
        self._created_at = now
        self._created_at_unix = time.time()
        self._journal_id = cursor.journal if cursor else ""
        self._current_seq = cursor.seq if cursor else None
        """The seq of the last delivery queued. None until the starting seq is known."""
        self._newest_seq = self._current_seq or 0
        self._first_heartbeat_seq: int | None = None
        self._reorder_buffer: dict[int, codec.Map] = {}
        self._requested_at: float | None = None

    @property
    def is_caught_up(self) -> bool:
        return self._first_heartbeat_seq is not None and not self._has_gap and not self.deliveries

    def handle_live_message(self, message: codec.Map) -> None:
        seq = message["seq"]
        if message["type"] == Heartbeat.type:
            self._handle_heartbeat(message)
        elif seq > (self._current_seq or 0) and len(self._reorder_buffer) < MAX_BUFFERED_MESSAGES:
            self._reorder_buffer[seq] = message  # replay recovers a message that does not fit
        self._newest_seq = max(self._newest_seq, seq)
        self._drain_reorder_buffer()

    def handle_replay_page(self, page: codec.Map) -> None:
        if page.get("journal") != self._journal_id or self._first_heartbeat_seq is None:
            return
        self._requested_at = None
        if self._current_seq is None:
            self._move_cursor(min(page["after"], self._first_heartbeat_seq))
        if page["after"] > (self._current_seq or 0):
            return
        damaged_seqs = page.get("damaged", [])
        for message in page["events"]:
            self._skip_expired_events(message["seq"] - 1, damaged_seqs)
            if message["seq"] - 1 == self._current_seq:
                self._move_cursor(message["seq"], codec.from_map(message))
        self._skip_expired_events(page["through"], damaged_seqs)
        self._reorder_buffer = {
            seq: message for seq, message in self._reorder_buffer.items() if seq > page["through"]
        }
        self._drain_reorder_buffer()

    def poll_replay_request(self, now: float) -> codec.Map | None:
        """Return the replay request that is due, if any, and record it as sent."""
        if self._first_heartbeat_seq is None or not self._has_gap:
            self._requested_at = None
            return None
        if self._requested_at is not None and now - self._requested_at < REPLAY_TIMEOUT_SECONDS:
            return None
        self.timeout_count = 0 if self._requested_at is None else self.timeout_count + 1
        self._requested_at = now
        if self._current_seq is not None:
            return {"v": codec.VERSION, "after": self._current_seq}
        if self.timeout_count:  # an unreachable replay socket must not block live events
            self._move_cursor(self._first_heartbeat_seq)
            self._drain_reorder_buffer()
            return None
        age_seconds = now - self._created_at
        return {"v": codec.VERSION, "last_seconds": age_seconds, "since": self._created_at_unix}

    @property
    def _has_gap(self) -> bool:
        return self._current_seq is None or self._current_seq < self._newest_seq

    def _handle_heartbeat(self, heartbeat: codec.Map) -> None:
        seq = heartbeat["seq"]
        is_new_journal = self._journal_id not in ("", heartbeat["journal"])
        self._journal_id = heartbeat["journal"]
        # Under the same id, seq decreases only if an old copy has overwritten the file.
        if is_new_journal or seq < self._newest_seq:
            self._reset_cursor(heartbeat["origin"] if is_new_journal else seq)
            self._newest_seq = seq
        if self._first_heartbeat_seq is None:
            self._first_heartbeat_seq = seq
            if self._current_seq is None and seq == 0:
                self._move_cursor(0)
        if self._current_seq is not None:
            self._move_cursor(self._current_seq, codec.from_map(heartbeat))

    def _reset_cursor(self, last_common_seq: int) -> None:
        self._reorder_buffer.clear()
        self._requested_at = None
        reached_seq = self._first_heartbeat_seq if self._current_seq is None else self._current_seq
        seq = min(reached_seq or 0, last_common_seq)
        self._move_cursor(seq, Reset(time=time.time(), seq=seq))

    def _drain_reorder_buffer(self) -> None:
        # Until a heartbeat gives the journal id, a buffered seq may belong to another journal.
        if self._first_heartbeat_seq is not None and self._current_seq is not None:
            while message := self._reorder_buffer.pop(self._current_seq + 1, None):
                self._move_cursor(message["seq"], codec.from_map(message))

    def _skip_expired_events(self, last_seq: int, damaged_seqs: list[int]) -> None:
        if self._current_seq is not None and last_seq > self._current_seq:
            first_seq = self._current_seq + 1
            is_damaged = any(first_seq <= seq <= last_seq for seq in damaged_seqs)
            notice = Expired(
                time=time.time(), first=first_seq, seq=last_seq, damaged=is_damaged or None
            )
            self._move_cursor(last_seq, notice)

    def _move_cursor(self, seq: int, event: Event | None = None) -> None:
        self._current_seq = seq
        self.deliveries.append(Delivery(event, Cursor(self._journal_id, seq)))
