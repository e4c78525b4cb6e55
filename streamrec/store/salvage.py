"""Copies the readable events of a damaged journal."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamrec.store import journal_rows
from streamrec.store.database import DamagedStoreError, Row, StoreError
from streamrec.store.gallery import Gallery
from streamrec.store.journal import DEFAULT_PAGE_SIZE, Journal
from streamrec.store.journal_pages import Page, read_page
from streamrec.store.staging import create_staging_directory
from streamrec.wire import codec

_COPIED_TABLES = ("names", "forgotten", "open_tracks", "checkpoints", "clock_state")


@dataclass(frozen=True)
class SalvageResult:
    readable_count: int
    lost_count: int


def count_readable_events(journal: Journal) -> SalvageResult:
    readable_count = lost_count = 0
    for page in _read_pages(journal, _get_newest_seq(journal)):
        readable_count += len(page.items)
        lost_count += len(page.damaged_seqs)
    return SalvageResult(readable_count, lost_count)


def salvage_journal(state_directory: Path) -> SalvageResult:
    """Replace the journal with its readable events, in one transaction.

    A daemon may be running. It buffers its new events in memory meanwhile.
    """
    results = []
    with (
        create_staging_directory(state_directory, state_directory) as staging_directory,
        Journal(staging_directory) as copy,
        Journal(state_directory, "damaged") as source,
        Journal(state_directory, "damaged") as destination,
    ):
        destination.database.overwrite_with(
            copy.database, prepare=lambda: results.append(copy_readable_events(source, copy))
        )
    with suppress(StoreError), Journal(state_directory, busy_timeout_seconds=1) as journal:
        journal.database.truncate_wal()  # the WAL has grown to the size of the journal
    return results[0]


def copy_readable_events(source: Journal, copy: Journal) -> SalvageResult:
    """Fill the empty journal `copy`. It keeps the id and the seqs, so that cursors stay valid."""
    with copy.database.write_transaction() as connection:
        newest_seq = _get_newest_seq(source)
        copy.renew_id(newest_seq)
        with suppress(DamagedStoreError):
            metadata = source.get_metadata()
            connection.execute(
                "UPDATE head SET id = ?, origin = ?", (metadata.id, metadata.origin_seq)
            )
        lost_count = 0
        for page in _read_pages(source, newest_seq):
            connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", page.items)
            lost_count += len(page.damaged_seqs)
        for table in _COPIED_TABLES:
            _copy_table(source, connection, table)
        _rebuild_derived_rows(connection, source.database.path.parent)
        return SalvageResult(copy.count_events(), lost_count)


def _get_newest_seq(journal: Journal) -> int:
    try:
        return journal.get_metadata().newest_seq
    except DamagedStoreError:
        return journal.database.query_integer("SELECT max(seq) FROM events")


def _read_pages(journal: Journal, newest_seq: int) -> Iterator[Page[Row]]:
    seqs = range(1, newest_seq + 1)
    while seqs:
        page = read_page(
            journal.database, "SELECT * FROM events", _validate_row, seqs, DEFAULT_PAGE_SIZE
        )
        yield page
        seqs = range(page.through_seq + 1, seqs.stop)


def _validate_row(row: Row) -> Row:
    *columns, name_id, details = row
    name = None if name_id is None else ""
    if (
        codec.from_map(journal_rows.decode_row((*columns, name, details))) is None
        or None in row[:4]
    ):
        raise ValueError
    return row


def _copy_table(source: Journal, destination: sqlite3.Connection, table: str) -> None:
    """Copy the rows that come before any damage. An earlier format may lack the table."""
    with suppress(StoreError), source.database.read_transaction() as connection:
        for row in connection.execute(f"SELECT * FROM {table}"):
            destination.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _rebuild_derived_rows(connection: sqlite3.Connection, state_directory: Path) -> None:
    connection.execute(
        "INSERT INTO spans SELECT seq / ?1 * ?1, min(time), max(time) FROM events GROUP BY 1",
        (journal_rows.SEQS_PER_SPAN,),
    )
    connection.execute(
        "INSERT OR IGNORE INTO forgotten SELECT person FROM events WHERE type = 'forgotten'"
    )
    missing_names = connection.execute(
        "SELECT DISTINCT name_id, person FROM events WHERE name_id NOT IN (SELECT id FROM names)"
        " AND person NOT IN (SELECT person FROM forgotten)"
    ).fetchall()
    if missing_names:
        with Gallery(state_directory, "existing") as gallery:
            names = gallery.get_names()
        connection.executemany(
            "INSERT OR IGNORE INTO names VALUES (?, ?, ?)",
            [
                (name_id, person_id, names[person_id])
                for name_id, person_id in missing_names
                if person_id in names
            ],
        )
