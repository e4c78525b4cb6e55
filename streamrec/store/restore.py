"""Replaces the gallery and the journal with a backup's."""

import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from streamrec.errors import StreamrecError
from streamrec.store.backup import (
    BACKED_UP_STORES,
    StoreCounts,
    count_contents,
    erase_from_copies,
    reconcile_stores,
)
from streamrec.store.database import DamagedStoreError, Row, Store, StoreError, list_database_files
from streamrec.store.erasure_log import Erasure, ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.staging import create_staging_directory, remove_stale_staging


@contextmanager
def unpack_backup(archive: Path, state_directory: Path) -> Iterator[Path]:
    """Yield a staging directory that holds the backup's stores, validated and migrated."""
    remove_stale_staging(archive.parent)
    with create_staging_directory(state_directory, state_directory) as staging_directory:
        try:
            _extract_stores(archive, staging_directory)
            for store_class in BACKED_UP_STORES:
                _validate_store(store_class, staging_directory)
            reconcile_stores(staging_directory)
        except BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, DamagedStoreError:
            raise StreamrecError(f"{archive} is not a backup, or is damaged.") from None
        except StoreError as error:
            reason = str(error).replace(f"{staging_directory}/", "its ")
            raise StreamrecError(f"Cannot restore {archive}. {reason}") from None
        yield staging_directory


def has_stored_data(state_directory: Path) -> bool:
    """A store that cannot be read counts as holding data."""
    try:
        return count_contents(state_directory) != StoreCounts(person_count=0, event_count=0)
    except StoreError:
        return True


def restore_stores(
    staging_directory: Path, state_directory: Path, *, include_forgotten: bool = False
) -> int:
    """Replace both stores with those from `unpack_backup`. The daemon must be stopped.

    Return the number of people in the backup who were omitted because they are forgotten.
    """
    for store_class in BACKED_UP_STORES:
        with suppress(DamagedStoreError):
            store_class(state_directory).close()  # raises for a read-only or newer store
    with ErasureLog(state_directory) as erasure_log:
        erasure_log.import_from_journal()
        matches = _match_erasures(
            erasure_log.list_erasures(),
            _read_enrolment_times(staging_directory),
            _read_enrolment_times(state_directory),
        )
        omitted_ids = set() if include_forgotten else {erasure.person_id for erasure in matches}
        _continue_numbering(staging_directory, state_directory, erasure_log.get_highest_person_id())
        erase_from_copies(staging_directory, omitted_ids)
        for store_class in BACKED_UP_STORES:
            _replace_store(store_class, staging_directory, state_directory)
        erasure_log.mark_finished(erasure_log.list_unfinished_ids())
        if include_forgotten:
            erasure_log.remove_erasures(matches)
    for store_class in BACKED_UP_STORES:
        with store_class(state_directory) as store:
            store.database.truncate_wal()
    return len(omitted_ids)


def _match_erasures(
    erasures: Sequence[Erasure],
    backup_times: Mapping[int, float],
    current_times: Mapping[int, float],
) -> list[Erasure]:
    """Return the erasures of people in the backup. Both mappings give enrolment times by id.

    An erasure with no enrolment time matches by id, unless the backup is from another gallery.
    """
    dated_erasures = [erasure for erasure in erasures if erasure.enrolment_time is not None]
    time_matches = [
        backup_times[person_id] == enrolment_time
        for person_id, enrolment_time in (*current_times.items(), *dated_erasures)
        if person_id in backup_times
    ]
    is_other_gallery = bool(time_matches) and not any(time_matches)

    def is_match(erasure: Erasure) -> bool:
        backup_time = backup_times.get(erasure.person_id)
        if backup_time is None:
            return False
        if erasure.enrolment_time is not None:
            return erasure.enrolment_time == backup_time
        return not is_other_gallery and current_times.get(erasure.person_id) != backup_time

    return list(filter(is_match, erasures))


def _read_enrolment_times(directory: Path) -> dict[int, float]:
    with suppress(DamagedStoreError), Gallery(directory, "existing") as gallery:
        return gallery.get_enrolment_times()
    return {}


def _extract_stores(archive: Path, staging_directory: Path) -> None:
    if not archive.is_file():
        raise StreamrecError(f"There is no file {archive}.")
    expected_names = sorted(store_class.file_name for store_class in BACKED_UP_STORES)
    with ZipFile(archive) as zip_file:
        if sorted(zip_file.namelist()) != expected_names:
            raise BadZipFile
        size_bytes = sum(member.file_size for member in zip_file.infolist())
        if size_bytes > shutil.disk_usage(staging_directory).free:
            raise StreamrecError(
                f"{archive} unpacks to {size_bytes >> 20} MB, which exceeds the free space in "
                f"{staging_directory.parent}."
            )
        zip_file.extractall(staging_directory)


def _validate_store(store_class: type[Store], staging_directory: Path) -> None:
    def read_schema(store: Store) -> set[Row]:
        return set(store.database.query_rows("SELECT name, sql FROM sqlite_schema"))

    with (
        store_class(staging_directory, "existing") as store,
        store_class(staging_directory / "empty") as empty_store,
    ):
        if read_schema(store) != read_schema(empty_store):
            raise BadZipFile
        store.database.check_integrity(compare_indexes=False)


def _replace_store(
    store_class: type[Store], staging_directory: Path, state_directory: Path
) -> None:
    def overwrite_store() -> None:
        with store_class(state_directory) as store, store_class(staging_directory) as copy:
            store.database.overwrite_with(copy.database)

    try:
        overwrite_store()
    except DamagedStoreError:
        # Delete the main file last, so that a kill leaves no WAL for a new file to inherit.
        for path in reversed(list_database_files(state_directory / store_class.file_name)):
            path.unlink(missing_ok=True)
        overwrite_store()


def _continue_numbering(
    staging_directory: Path, state_directory: Path, highest_person_id: int
) -> None:
    """No id, revision or seq that was assigned after the backup may be assigned again."""
    newest_seq, revision, counters = 0, 0, [("people", highest_person_id)]
    with suppress(DamagedStoreError), Journal(state_directory, "existing") as replaced_journal:
        newest_seq = replaced_journal.get_metadata().newest_seq
        counters.append(("people", replaced_journal.get_highest_person_id()))
    with suppress(DamagedStoreError), Gallery(state_directory, "existing") as gallery:
        revision = gallery.get_revision()
        counters += gallery.database.query_rows("SELECT name, seq FROM sqlite_sequence")
    with Journal(staging_directory) as restored_journal:
        restored_journal.renew_id(newest_seq)
        counters.append(("people", restored_journal.get_highest_person_id()))
    with Gallery(staging_directory) as gallery, gallery.database.write_transaction() as connection:
        counters += connection.execute("SELECT name, seq FROM sqlite_sequence")
        connection.execute("DELETE FROM sqlite_sequence")
        highest_by_table = dict(sorted(counters))
        connection.executemany(
            "INSERT INTO sqlite_sequence VALUES (?, ?)", highest_by_table.items()
        )
        connection.execute("UPDATE head SET revision = max(revision, ?) + 1", (revision,))
