"""Reads the journal's rows in pages, skipping any that are damaged."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from streamrec.store.database import DamagedStoreError, Database, Row


@dataclass(frozen=True)
class Page[Item]:
    items: list[Item]
    damaged_seqs: list[int]
    through_seq: int
    """The last seq that the page covers. A covered seq that is in neither list has expired."""


def read_page[Item](
    database: Database, select_sql: str, convert: Callable[[Row], Item], seqs: range, limit: int
) -> Page[Item]:
    """Read the first `limit` rows among `seqs`.

    `select_sql` is SQL on `events` with no WHERE clause, and with `seq` as its first column.
    """

    def read_rows(clauses: str, *parameters: int) -> list[tuple[int, Item]]:
        with database.read_transaction() as connection:
            rows = connection.execute(f"{select_sql} {clauses}", parameters)
            return convert_rows(database, lambda row: (row[0], convert(row)), rows)

    with suppress(DamagedStoreError):
        items_with_seqs = read_rows(
            "WHERE seq >= ? AND seq < ? ORDER BY seq LIMIT ?", seqs.start, seqs.stop, limit
        )
        through_seq = items_with_seqs[-1][0] if len(items_with_seqs) == limit else seqs.stop - 1
        return Page([item for _, item in items_with_seqs], [], through_seq)

    # A scan stops at the first damaged page, but a lookup by key reaches the rows beyond it.
    first_seq = max(seqs.start, _get_oldest_seq(database))
    covered_seqs = range(first_seq, min(first_seq + limit, seqs.stop))
    items_with_seqs, damaged_seqs = [], []
    for seq in covered_seqs:
        try:
            items_with_seqs += read_rows("WHERE seq = ?", seq)
        except DamagedStoreError:
            damaged_seqs.append(seq)
    return Page([item for _, item in items_with_seqs], damaged_seqs, covered_seqs.stop - 1)


def convert_rows[Item](
    database: Database, convert: Callable[[Row], Item], rows: Iterable[Row]
) -> list[Item]:
    """Raise DamagedStoreError for a row whose page is well-formed, but whose values are not."""
    try:
        return [convert(row) for row in rows]
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):  # invalid UTF-8 is Python's error, and has no code
            raise
    except ValueError, TypeError:
        pass
    raise database.record_damage("an event cannot be decoded")


def _get_oldest_seq(database: Database) -> int:
    """Return a lower bound, so that expired seqs are not reported as damaged."""
    for query in "SELECT min(seq) FROM events", "SELECT min(first) FROM spans":
        with suppress(DamagedStoreError):
            return database.query_integer(query)
    return 0
