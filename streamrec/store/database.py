"""A private, versioned SQLite file that several processes share."""

import fcntl
import os
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from streamrec.errors import StreamrecError
from streamrec.store.directory import (
    NOT_WRITABLE_ERRNOS,
    create_private_directory,
    describe_not_writable,
    open_directory,
)

DEFAULT_BUSY_TIMEOUT_SECONDS = 60.0
CHECKPOINT_BUSY_TIMEOUT_SECONDS = 0.02
CHECKPOINT_RETRY_INTERVAL_SECONDS = 0.1
WRITE_BATCH_INTERVAL_SECONDS = 0.03
"""The sleep between write batches. It exceeds the retry interval of a blocked SQLite writer."""

type Row = tuple[Any, ...]
type QueryParameters = Sequence[object] | Mapping[str, object]
type OpenMode = Literal["create", "existing", "damaged"]
"""`create` makes a missing file. `existing` reads a missing file as an empty store, and creates
nothing. `damaged` also skips the migrations, and reads what is left of a truncated file."""

_DAMAGE_ERROR_CODES = frozenset({sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB})
_temp_directory_lock = threading.Lock()  # SQLite has one temporary directory for the process


class StoreError(StreamrecError):
    """A store cannot be read or written: it is damaged or locked, or the disk is full."""


class DamagedStoreError(StoreError):
    """The store's file is corrupt, so a retry cannot succeed."""


class _Closeable(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...


class Database(_Closeable):
    """One connection, for one thread at a time.

    `migrations[n]` is the SQL script that takes the schema from version n to version n + 1.
    """

    def __init__(
        self,
        path: Path,
        migrations: Sequence[str],
        mode: OpenMode = "create",
        busy_timeout_seconds: float = DEFAULT_BUSY_TIMEOUT_SECONDS,
        repair_advice: str = "",
    ) -> None:
        self.path = path
        self.damage_count = 0
        """The number of DamagedStoreErrors that this connection has raised."""
        self._busy_timeout_seconds = busy_timeout_seconds
        self._repair_advice = repair_advice
        with self._translate_errors():
            self.exists = mode == "create" or _file_exists(path)
            self._connection = (
                self._open_file(mode) if self.exists else _create_connection(":memory:")
            )
            try:
                self._configure_connection(mode, migrations)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        """Read one consistent snapshot. It neither waits for writers nor blocks them."""
        with self._run_transaction("BEGIN"):
            yield self._connection

    @contextmanager
    def write_transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit all changes, or none after an error or a kill. It joins an open transaction."""
        with self._run_transaction("BEGIN IMMEDIATE"):
            yield self._connection

    def query_rows(self, query: str, parameters: QueryParameters = ()) -> list[Row]:
        with self.read_transaction() as connection:
            return connection.execute(query, parameters).fetchall()

    def query_integer(self, query: str, parameters: QueryParameters = ()) -> int:
        """Return the first column of the first row, with NULL as 0."""
        return int(self.query_rows(query, parameters)[0][0] or 0)

    def check_integrity(self, *, compare_indexes: bool = True) -> None:
        """Raise DamagedStoreError for a malformed page, or an index that differs from its table."""
        pragma = "integrity_check" if compare_indexes else "quick_check"
        if self.query_rows(f"PRAGMA {pragma}(1)") != [("ok",)]:
            raise self.record_damage("database disk image is malformed")

    def record_damage(self, reason: object) -> DamagedStoreError:
        """Increment `damage_count`, and return the error to raise."""
        self.damage_count += 1
        return DamagedStoreError(f"{self.path} is damaged: {reason}. {self._repair_advice}".strip())

    def rewrite_file(self) -> None:
        """VACUUM, to drop the stale row copies that secure_delete misses. It blocks writers."""
        with (
            _temp_directory_lock,
            self._translate_errors(),
            open_directory(self.path.parent) as directory_fd,
        ):
            # VACUUM builds a full copy, by default in the system's temporary directory. The
            # pragma takes no parameter, and a descriptor's path needs no quoting.
            self._connection.execute(
                f"PRAGMA temp_store_directory = '/proc/self/fd/{directory_fd}'"
            )
            try:
                self._connection.executescript("PRAGMA temp_store = FILE; VACUUM")
            finally:
                self._connection.executescript(
                    "PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''"
                )

    def checkpoint_wal(self) -> None:
        """Copy the write-ahead log into the main file, as far as readers allow. It never blocks."""
        with self._translate_errors():
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def truncate_wal(self) -> None:
        """Empty the write-ahead log, which holds earlier versions of each page.

        A checkpoint blocks writers while it waits for readers, so each attempt is short.
        """
        deadline = time.monotonic() + self._busy_timeout_seconds
        while not self._try_truncate_wal():
            self._check_deadline(deadline)
            time.sleep(CHECKPOINT_RETRY_INTERVAL_SECONDS)

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to a new file, without blocking writers."""
        with self._translate_errors():
            self._connection.execute("VACUUM INTO CAST(? AS TEXT)", (bytes(path.absolute()),))

    def overwrite_with(self, source: Database, prepare: Callable[[], None] | None = None) -> None:
        """Replace all content with that of `source`, in one ordinary write transaction.

        `prepare` may change `source`. It runs once this database's write lock is held.
        """
        deadline = time.monotonic() + self._busy_timeout_seconds

        def handle_progress(status: int, _remaining_pages: int, _total_pages: int) -> None:
            nonlocal prepare
            if status == sqlite3.SQLITE_BUSY:
                self._check_deadline(deadline)
            if status == sqlite3.SQLITE_OK and prepare:
                prepare()  # SQLite applies these changes to the backup in progress
                prepare = None

        with self._translate_errors():
            pages_per_step = 1 if prepare else -1  # -1 copies all pages in one step
            source._connection.backup(
                self._connection, pages=pages_per_step, progress=handle_progress
            )

    def _check_deadline(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise StoreError(f"Another program holds a transaction open on {self.path}.")

    def _try_truncate_wal(self) -> bool:
        self.checkpoint_wal()
        with self._translate_errors():
            self._set_busy_timeout(CHECKPOINT_BUSY_TIMEOUT_SECONDS)
            try:
                return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                self._set_busy_timeout(self._busy_timeout_seconds)

    def _set_busy_timeout(self, timeout_seconds: float) -> None:
        self._connection.execute(f"PRAGMA busy_timeout = {round(timeout_seconds * 1000)}")

    def _open_file(self, mode: OpenMode) -> sqlite3.Connection:
        if not _file_exists(self.path):
            create_private_directory(self.path.parent)
        with open_directory(self.path.parent) as directory_fd, ExitStack() as error_cleanup:
            # Two processes that switch a new file to WAL at once would not wait for each other.
            fcntl.flock(directory_fd, fcntl.LOCK_EX)
            if mode == "create":
                # An existing file is left unopened, because closing it would drop the locks of
                # this process's other connections.
                with suppress(FileExistsError):
                    _create_private_file(self.path)
                if not os.access(self.path, os.W_OK):
                    raise StoreError(describe_not_writable(self.path))
            elif not self.path.stat().st_size:  # SQLite would treat it as a new database
                raise self.record_damage("the file is empty")
            connection = error_cleanup.enter_context(closing(_create_connection(self.path)))
            if mode == "damaged":
                connection.execute("PRAGMA writable_schema = ON")
            connection.execute("PRAGMA journal_mode = WAL")
            error_cleanup.pop_all()
        return connection

    def _configure_connection(self, mode: OpenMode, migrations: Sequence[str]) -> None:
        self._connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
            "PRAGMA temp_store = MEMORY"
        )
        if mode != "damaged" or not self.exists:
            self._apply_migrations(migrations)
        if not self.exists:
            self._connection.execute("PRAGMA query_only = ON")
        self._set_busy_timeout(self._busy_timeout_seconds)

    def _apply_migrations(self, migrations: Sequence[str]) -> None:
        if self._get_schema_version() == len(migrations):
            return
        with self.write_transaction() as connection:
            version = self._get_schema_version()  # another process may have migrated it
            if version > len(migrations):
                raise StoreError(f"{self.path} was written by a newer streamrec. Upgrade this one.")
            for script in migrations[version:]:
                for statement in _split_statements(script):
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(migrations)}")

    def _get_schema_version(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _run_transaction(self, begin_statement: str) -> Iterator[None]:
        if self._connection.in_transaction:
            with self._translate_errors():
                yield
            return
        with self._translate_errors(), self._connection:
            self._connection.execute(begin_statement)
            yield

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._translate_error(error) from error

    def _translate_error(self, error: sqlite3.Error | OSError) -> StoreError:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if primary_code in _DAMAGE_ERROR_CODES:
            return self.record_damage(error)
        is_denied = getattr(error, "errno", None) in NOT_WRITABLE_ERRNOS
        if is_denied or primary_code in {sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}:
            for path in self.path.parent, *list_database_files(self.path):
                if not os.access(path, os.W_OK):
                    return StoreError(describe_not_writable(path))
        return StoreError(f"Cannot use {self.path}: {getattr(error, 'strerror', None) or error}.")


class Store(_Closeable):
    """One database in the state directory."""

    file_name: ClassVar[str]
    migrations: ClassVar[Sequence[str]]
    repair_advice: ClassVar[str]

    def __init__(
        self,
        state_directory: Path,
        mode: OpenMode = "create",
        busy_timeout_seconds: float = DEFAULT_BUSY_TIMEOUT_SECONDS,
    ) -> None:
        path = state_directory / self.file_name
        self.database = Database(
            path, self.migrations, mode, busy_timeout_seconds, self.repair_advice
        )

    def close(self) -> None:
        self.database.close()


def list_database_files(path: Path) -> list[Path]:
    """Return those that exist of `path` and SQLite's two auxiliary files, in that order."""
    files = (Path(f"{path}{suffix}") for suffix in ("", "-wal", "-shm"))
    return [file for file in files if file.exists()]


def _create_connection(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=DEFAULT_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
    )


def _file_exists(path: Path) -> bool:
    """Unlike `Path.exists`, this raises for a directory that the user may not read."""
    try:
        path.stat()
    except FileNotFoundError:
        return False
    return True


def _create_private_file(path: Path) -> None:
    """Copy the directory's owner, group and group permissions. SQLite's files inherit them."""
    directory_stat = path.parent.stat()
    with os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL, 0o600)) as file:
        os.fchmod(file.fileno(), 0o600 | directory_stat.st_mode & 0o060)
        owner_id = directory_stat.st_uid if os.geteuid() == 0 else -1  # -1 keeps the owner
        with suppress(PermissionError):
            os.fchown(file.fileno(), owner_id, directory_stat.st_gid)


def _split_statements(script: str) -> Iterator[str]:
    """Split a script, because `executescript` would commit the transaction around it."""
    statement = ""
    for fragment in script.split(";"):
        statement += fragment + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
