"""The journal: every published event with its sequence number (seq), until it expires."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from streamrec.store import journal_rows
from streamrec.store.database import DamagedStoreError, Store
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal_pages import Page, convert_rows, read_page
from streamrec.store.journal_rows import SELECT_EVENTS, decode_row, parse_events
from streamrec.wire import codec
from streamrec.wire.events import Event, Forgotten, TrackEvent

DEFAULT_PAGE_SIZE = 2000
ANONYMISE_BATCH_SIZE = 2000


@dataclass(frozen=True)
class JournalMetadata:
    id: str
    origin_seq: int
    """The value of `newest_seq` when `id` was assigned."""
    newest_seq: int


class Journal(Store):
    """One connection, for one thread at a time. A write that raises StoreError changes nothing."""

    file_name = "journal.db"
    migrations = journal_rows.MIGRATIONS
    repair_advice = "Run `streamrec salvage` to keep the events that can still be read."

    def get_metadata(self) -> JournalMetadata:
        rows = self.database.query_rows("SELECT id, origin, newest FROM head")
        if not rows or None in rows[0]:
            raise self.database.record_damage("its header row is incomplete")
        return JournalMetadata(*rows[0])

    def append_events(self, events: Iterable[Event]) -> list[Event]:
        """Assign seqs, and commit the events in one transaction. Return them as they are stored."""
        with self.database.write_transaction() as connection:
            first_seq = self.get_metadata().newest_seq + 1
            stored_events = journal_rows.insert_events(connection, events, first_seq)
            connection.execute("UPDATE head SET newest = newest + ?", (len(stored_events),))
        return stored_events

    def read_page(
        self, after_seq: int, limit: int = DEFAULT_PAGE_SIZE, *, newest_seq: int | None = None
    ) -> Page[codec.Map]:
        """Return the wire messages that follow `after_seq`. Damaged events are listed and skipped.

        A caller that has just read the metadata can pass its `newest_seq` to save a query.
        """
        if newest_seq is None:
            newest_seq = self.get_metadata().newest_seq
        seqs = range(after_seq + 1, newest_seq + 1)
        page = read_page(self.database, SELECT_EVENTS, decode_row, seqs, limit)
        if page.damaged_seqs:
            # Raises if the damage is in `names`. A salvage recovers those events, so skip none.
            self.list_names()
        return page

    def query_events(
        self,
        event_filter: EventFilter,
        limit: int = DEFAULT_PAGE_SIZE,
        *,
        newest_first: bool = False,
    ) -> list[Event]:
        """Return one page. Its last seq is the next page's `after_seq`, or `before_seq`."""
        with self.database.read_transaction() as connection:
            after_seq, before_seq = event_filter.find_seq_bounds(connection)
            messages = self._read_messages(event_filter, after_seq, before_seq, limit, newest_first)
        return parse_events(messages)

    def scan_events(self, event_filter: EventFilter) -> Iterator[codec.Map]:
        """Yield all matching messages, oldest first. No transaction stays open between pages."""
        with self.database.read_transaction() as connection:
            after_seq, before_seq = event_filter.find_seq_bounds(connection)
            before_seq = min(before_seq, self.get_metadata().newest_seq + 1)
        while page := self._read_messages(event_filter, after_seq, before_seq, DEFAULT_PAGE_SIZE):
            yield from page
            after_seq = page[-1]["seq"]

    def find_seq_before_newest(self, event_filter: EventFilter, event_count: int) -> int:
        """Return the `after_seq` that keeps the newest `event_count` matches, or 0 to keep all."""
        conditions, parameters = event_filter.build_conditions()
        with self.database.read_transaction() as connection:
            row = connection.execute(
                f"SELECT seq FROM events {event_filter.index_hint} WHERE seq > ? AND seq < ?"
                f" AND {conditions} ORDER BY seq DESC LIMIT 1 OFFSET ?",
                (*event_filter.find_seq_bounds(connection), *parameters, event_count),
            ).fetchone()
        return int(row[0]) if row else 0

    def list_open_tracks(self) -> list[TrackEvent]:
        """Return the latest event of each track that has not ended."""
        query = f"{SELECT_EVENTS} WHERE seq IN (SELECT seq FROM open_tracks) ORDER BY seq"
        with self.database.read_transaction() as connection:
            messages = convert_rows(self.database, decode_row, connection.execute(query))
        return [event for event in parse_events(messages) if isinstance(event, TrackEvent)]

    def is_unused(self) -> bool:
        """Return whether no event was ever journalled."""
        return not self.get_metadata().newest_seq

    def count_events(self) -> int:
        return self.database.query_integer("SELECT count(*) FROM events")

    def list_names(self) -> list[tuple[int, str]]:
        """Return the (person id, name) pairs that events refer to. An id may have several names."""
        return self.database.query_rows("SELECT person, name FROM names")

    def get_forgotten_ids(self) -> set[int]:
        return {person_id for (person_id,) in self.database.query_rows("SELECT * FROM forgotten")}

    def get_highest_person_id(self) -> int:
        """A new person needs a higher id, or would inherit another's events or erasure."""
        return self.database.query_integer(
            "SELECT max(person) FROM (SELECT person FROM names UNION SELECT * FROM forgotten)"
        )

    def rename_person(self, person_id: int, name: str) -> None:
        """Replace the person's name in all past events."""
        with self.database.write_transaction() as connection:
            connection.execute("UPDATE names SET name = ? WHERE person = ?", (name, person_id))

    def mark_forgotten(self, person_id: int) -> None:
        """Delete the person's names, and append a `forgotten` event. It is idempotent.

        From then on the person's events, past and future, are read as anonymous.
        """
        try:
            with self.database.write_transaction() as connection:
                statement = "INSERT OR IGNORE INTO forgotten VALUES (?)"
                if connection.execute(statement, (person_id,)).rowcount:
                    self._delete_names(person_id)
                    self.append_events([Forgotten(time=time.time(), person=person_id)])
        except DamagedStoreError:
            self._delete_names(person_id)  # damage in `events` must not preserve a name
            raise

    def anonymise_events(self, person_id: int) -> int:
        """Rewrite one batch of a forgotten person's rows. Return its row count, 0 when done."""
        query = f"{SELECT_EVENTS} WHERE person = ? AND type != 'forgotten' LIMIT ?"
        with self.database.write_transaction() as connection:
            rows = connection.execute(query, (person_id, ANONYMISE_BATCH_SIZE))
            messages = convert_rows(self.database, decode_row, rows)
            connection.executemany(
                "UPDATE events SET type = ?, details = ?, person = NULL, name_id = NULL"
                " WHERE seq = ?",
                [
                    (message["type"], journal_rows.pack_details(message), message["seq"])
                    for message in map(journal_rows.anonymise_message, messages)
                ],
            )
        return len(messages)

    def renew_id(self, replaced_newest_seq: int = 0) -> None:
        """Give a restored copy a new id, and continue its seqs after `replaced_newest_seq`."""
        with self.database.write_transaction() as connection:
            connection.execute(
                "UPDATE head SET id = lower(hex(randomblob(8))),"
                " origin = max(newest, :replaced), newest = max(newest, :replaced)",
                {"replaced": replaced_newest_seq},
            )

    def _delete_names(self, person_id: int) -> None:
        # SQLite leaves stale copies when it moves a row between pages. Emptying the table zeroes
        # all its pages.
        with self.database.write_transaction() as connection:
            query = "SELECT * FROM names WHERE person != ?"
            other_names = connection.execute(query, (person_id,)).fetchall()
            connection.execute("DELETE FROM names")
            connection.executemany("INSERT INTO names VALUES (?, ?, ?)", other_names)

    def _read_messages(
        self,
        event_filter: EventFilter,
        after_seq: int,
        before_seq: int,
        limit: int,
        newest_first: bool = False,
    ) -> list[codec.Map]:
        conditions, parameters = event_filter.build_conditions()
        order = "DESC" if newest_first else "ASC"
        with self.database.read_transaction() as connection:
            rows = connection.execute(
                f"{SELECT_EVENTS} {event_filter.index_hint} WHERE seq > ? AND seq < ?"
                f" AND {conditions} ORDER BY seq {order} LIMIT ?",
                (after_seq, before_seq, *parameters, limit),
            )
            return convert_rows(self.database, decode_row, rows)
