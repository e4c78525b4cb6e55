"""Ages the journal's events by when they were journalled, and deletes the old ones.

An event's own `time` is not used as its age, because the clock that set it may be wrong.
"""

import json
import sqlite3

from streamrec.store.journal import Journal
from streamrec.store.journal_rows import SEQS_PER_SPAN
from streamrec.store.retention_clock import (
    EARLIEST_VALID_TIME,
    ClockReading,
    ClockState,
    ClockUpdate,
    PendingJump,
    advance_clock,
)

CHECKPOINT_INTERVAL_SECONDS = 60.0


def record_clock(journal: Journal, reading: ClockReading, running_seconds: float) -> ClockUpdate:
    """Advance the stored clock state, and write a checkpoint for any new events.

    `running_seconds` is the monotonic time since the last call, or 0 for a process's first call.
    """
    with journal.database.write_transaction() as connection:
        state = _load_state(connection)
        if not running_seconds:
            earliest_time = state.reading.wall_time if state else EARLIEST_VALID_TIME
            _infer_checkpoints(connection, earliest_time, reading.wall_time)
        state = state or _create_state(connection, reading)
        newest_seq = journal.get_metadata().newest_seq
        update = advance_clock(
            state, reading, running_seconds, newest_seq, _get_checkpoint_seq(connection)
        )
        if update.invalid_after_seq is not None:
            connection.execute("DELETE FROM checkpoints WHERE seq > ?", (update.invalid_after_seq,))
        connection.execute(
            "INSERT OR IGNORE INTO checkpoints VALUES (?, ?)", (newest_seq, reading.wall_time)
        )
        _save_state(connection, update.state)
    return update


def find_expired_seq(journal: Journal, cutoff_time: float) -> int:
    """Return the newest seq that was journalled before `cutoff_time` (Unix seconds), or 0."""
    query = "SELECT max(seq) FROM checkpoints WHERE time < ?"
    return journal.database.query_integer(query, (cutoff_time,))


def delete_events(journal: Journal, through_seq: int) -> int:
    """Delete one batch of the events up to `through_seq`. Return its row count, 0 when done."""
    with journal.database.write_transaction() as connection:
        (oldest_seq,) = connection.execute("SELECT min(seq) FROM events").fetchone()
        last_seq = min(through_seq, (oldest_seq or through_seq) + SEQS_PER_SPAN - 1)
        deleted_count = connection.execute(
            "DELETE FROM events WHERE seq <= ?", (last_seq,)
        ).rowcount
        connection.execute("DELETE FROM open_tracks WHERE seq <= ?", (last_seq,))
        connection.execute("DELETE FROM spans WHERE first <= ?", (last_seq + 1 - SEQS_PER_SPAN,))
        connection.execute("DELETE FROM checkpoints WHERE seq < ?", (last_seq,))
    return deleted_count


def _infer_checkpoints(
    connection: sqlite3.Connection, earliest_time: float, latest_time: float
) -> None:
    """Date the events that have no checkpoint by their own timestamps, if within the given range.

    An event whose timestamp precedes its predecessor's is covered by the next checkpoint.
    """
    connection.execute(
        """
        INSERT INTO checkpoints SELECT max(seq), max(time) FROM (
            SELECT seq, time, max(time) OVER (ORDER BY seq) AS running_max FROM events
            WHERE seq > ? AND time BETWEEN ? AND ?
        ) WHERE time = running_max GROUP BY CAST(time / ? AS INTEGER)
        """,
        (_get_checkpoint_seq(connection), earliest_time, latest_time, CHECKPOINT_INTERVAL_SECONDS),
    )


def _get_checkpoint_seq(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT ifnull(max(seq), 0) FROM checkpoints").fetchone()[0])


def _create_state(connection: sqlite3.Connection, reading: ClockReading) -> ClockState:
    """Build the first state, assuming that the daemon last ran at the newest checkpoint."""
    (last_time,) = connection.execute("SELECT max(time) FROM checkpoints").fetchone()
    (latest_timestamp,) = connection.execute("SELECT ifnull(max(latest), 0) FROM spans").fetchone()
    previous_reading = ClockReading(last_time or reading.wall_time, 0.0, "")
    high_water_time = max(EARLIEST_VALID_TIME, latest_timestamp)
    return ClockState(previous_reading, high_water_time, _get_checkpoint_seq(connection))


def _load_state(connection: sqlite3.Connection) -> ClockState | None:
    row = connection.execute("SELECT * FROM clock_state").fetchone()
    if row is None:
        return None
    *reading_fields, high_water_time, trusted_seq, jumps_json = row
    pending_jumps = tuple(PendingJump(*jump) for jump in json.loads(jumps_json))
    return ClockState(ClockReading(*reading_fields), high_water_time, trusted_seq, pending_jumps)


def _save_state(connection: sqlite3.Connection, state: ClockState) -> None:
    connection.execute("DELETE FROM clock_state")
    connection.execute(
        "INSERT INTO clock_state VALUES (?, ?, ?, ?, ?, ?)",
        (*state.reading, state.high_water_time, state.trusted_seq, json.dumps(state.pending_jumps)),
    )
