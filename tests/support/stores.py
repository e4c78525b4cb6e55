"""Helpers that damage or lock a store, write a version 1 journal, and restore a backup."""

import sqlite3
from contextlib import closing, contextmanager

from streamrec.store import journal_rows
from streamrec.store.database import Database
from streamrec.store.journal import Journal
from streamrec.store.restore import restore_stores, unpack_backup

PAGE_BYTES = 4096


def list_leaf_pages(path, table_or_index):
    """Return the page numbers of a table's or an index's leaves, in key order."""
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY path"
        return [page_number for (page_number,) in connection.execute(query, (table_or_index,))]


def zero_pages(path, page_numbers):
    """Closing a file drops this process's SQLite locks on it, so close the stores first."""
    with path.open("r+b") as file:
        for page_number in page_numbers:
            file.seek((page_number - 1) * PAGE_BYTES)
            file.write(bytes(PAGE_BYTES))


def invalidate_page_caches(path):
    """Commit a write that changes nothing, so that open connections read their pages again."""
    with closing(sqlite3.connect(path)) as connection:
        [(version,)] = connection.execute("PRAGMA user_version")
        connection.execute(f"PRAGMA user_version = {version}")


def damage_journal(state_directory):
    """Zero four pages in the middle of the events."""
    path = state_directory / Journal.file_name
    pages = list_leaf_pages(path, "events")
    zero_pages(path, pages[len(pages) // 2 :][:4])


@contextmanager
def hold_transaction(path, begin_statement="BEGIN"):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(begin_statement)
        connection.execute("SELECT * FROM head").fetchall()
        yield


def restore_backup(archive, state_directory):
    state_directory.mkdir(exist_ok=True)
    with unpack_backup(archive, state_directory) as staging_directory:
        restore_stores(staging_directory, state_directory)


def write_version_1_journal(state_directory, events):
    path = state_directory / Journal.file_name
    with (
        Database(path, journal_rows.MIGRATIONS[:1]) as database,
        database.write_transaction() as connection,
    ):
        stored_events = journal_rows.insert_events(connection, events, 1)
        connection.execute("UPDATE head SET newest = ?", (len(stored_events),))
    return stored_events
