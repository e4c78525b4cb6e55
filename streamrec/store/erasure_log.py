"""The record of who has been forgotten. It holds no names, and a restore does not replace it."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from streamrec.store.database import Store, StoreError
from streamrec.store.journal import Journal

MIGRATIONS = (
    """
    CREATE TABLE erasures (
        person INTEGER NOT NULL,
        enrolled REAL,
        is_finished INTEGER NOT NULL,
        UNIQUE (person, enrolled)
    );
    CREATE INDEX unfinished ON erasures (person) WHERE NOT is_finished;
    """,
)


class Erasure(NamedTuple):
    person_id: int
    enrolment_time: float | None
    """Unix seconds. It distinguishes this person from one with the same id in another gallery.
    None if only the journal recorded the erasure."""


class ErasureLog(Store):
    file_name = "erasures.db"
    migrations = MIGRATIONS
    repair_advice = "Stop the daemon and delete the file. The journal also lists who is forgotten."

    def record_erasure(self, erasure: Erasure) -> None:
        with self._write_and_checkpoint() as connection:
            connection.execute("REPLACE INTO erasures VALUES (?, ?, FALSE)", erasure)

    def import_from_journal(self) -> None:
        """Add the erasures that only the journal lists, as far as it can be read."""
        person_ids: set[int] = set()
        with suppress(StoreError), Journal(self.database.path.parent, "existing") as journal:
            person_ids = journal.get_forgotten_ids()
        with self._write_and_checkpoint() as connection:
            missing_ids = person_ids - {erasure.person_id for erasure in self.list_erasures()}
            rows = [(person_id,) for person_id in missing_ids]
            connection.executemany("INSERT INTO erasures VALUES (?, NULL, TRUE)", rows)

    def list_erasures(self) -> list[Erasure]:
        rows = self.database.query_rows("SELECT person, enrolled FROM erasures")
        return [Erasure(*row) for row in rows]

    def list_unfinished_ids(self) -> list[int]:
        rows = self.database.query_rows("SELECT person FROM erasures WHERE NOT is_finished")
        return [person_id for (person_id,) in rows]

    def get_highest_person_id(self) -> int:
        return self.database.query_integer("SELECT max(person) FROM erasures")

    def mark_finished(self, person_ids: Iterable[int]) -> None:
        with self._write_and_checkpoint() as connection:
            rows = [(person_id,) for person_id in person_ids]
            connection.executemany("UPDATE erasures SET is_finished = TRUE WHERE person = ?", rows)

    def remove_erasures(self, erasures: Iterable[Erasure]) -> None:
        with self._write_and_checkpoint() as connection:
            connection.executemany(
                "DELETE FROM erasures WHERE person = ? AND enrolled IS ?", erasures
            )

    @contextmanager
    def _write_and_checkpoint(self) -> Iterator[sqlite3.Connection]:
        """Checkpoint after each write, because operators copy the main file without its WAL."""
        with self.database.write_transaction() as connection:
            yield connection
        self.database.checkpoint_wal()
