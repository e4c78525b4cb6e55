import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamrec.store.database import Database, StoreError

FIRST_MIGRATION = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('one; and a half');"
SECOND_MIGRATION = "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3;"


def read_notes(database):
    with database.read_transaction() as connection:
        return connection.execute("SELECT * FROM notes").fetchall()


def test_applies_only_the_missing_migrations(state_directory):
    Database(state_directory / "a.db", [FIRST_MIGRATION]).close()
    with Database(state_directory / "a.db", [FIRST_MIGRATION, SECOND_MIGRATION]) as database:
        assert read_notes(database) == [("one; and a half", 3)]


def test_a_failed_migration_changes_nothing(state_directory):
    Database(state_directory / "a.db", [FIRST_MIGRATION]).close()
    with pytest.raises(StoreError):
        Database(state_directory / "a.db", [FIRST_MIGRATION, SECOND_MIGRATION + "NOT SQL;"])
    with Database(state_directory / "a.db", [FIRST_MIGRATION]) as database:
        assert read_notes(database) == [("one; and a half",)]


def test_rejects_a_newer_schema_version(state_directory):
    Database(state_directory / "a.db", [FIRST_MIGRATION, SECOND_MIGRATION]).close()
    with pytest.raises(StoreError, match="newer streamrec"):
        Database(state_directory / "a.db", [FIRST_MIGRATION])


def test_the_error_for_a_damaged_file_includes_its_path(tmp_path):
    (tmp_path / "a.db").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match=r"a\.db is damaged: file is not a database"):
        Database(tmp_path / "a.db", [FIRST_MIGRATION])


def test_an_error_rolls_back(state_directory):
    def write_and_fail():
        with database.write_transaction() as connection:
            connection.execute("DELETE FROM notes")
            raise KeyboardInterrupt

    with Database(state_directory / "a.db", [FIRST_MIGRATION]) as database:
        with pytest.raises(KeyboardInterrupt):
            write_and_fail()
        assert len(read_notes(database)) == 1


def test_concurrent_connections_create_the_file_once(state_directory):
    def open_and_read(_):
        with Database(state_directory / "a.db", [FIRST_MIGRATION]) as database:
            return len(read_notes(database))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(open_and_read, range(8))) == [1] * 8


def test_files_are_private_regardless_of_the_umask(state_directory):
    original_umask = os.umask(0)
    try:
        with Database(state_directory / "a.db", [FIRST_MIGRATION]):
            modes = {
                path.name: stat.S_IMODE(path.stat().st_mode) for path in state_directory.iterdir()
            }
    finally:
        os.umask(original_umask)
    assert modes == {"a.db": 0o660, "a.db-wal": 0o660, "a.db-shm": 0o660}
    assert stat.S_IMODE(state_directory.stat().st_mode) == 0o770
