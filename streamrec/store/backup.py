"""Writes a backup: a zip file that holds a copy of the journal and one of the gallery."""

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from os import fsync
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from streamrec.errors import StreamrecError
from streamrec.store.database import DamagedStoreError
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.salvage import copy_readable_events
from streamrec.store.staging import create_staging_directory

BACKED_UP_STORES: tuple[type[Journal | Gallery], ...] = Journal, Gallery
ARCHIVE_COMMENT = b"streamrec backup"


@dataclass(frozen=True)
class StoreCounts:
    person_count: int
    event_count: int


@dataclass(frozen=True)
class BackupResult:
    counts: StoreCounts
    damage_warning: str | None
    """Describes the events that were omitted because the journal is damaged, if any."""


def count_contents(state_directory: Path) -> StoreCounts:
    with (
        Gallery(state_directory, "existing") as gallery,
        Journal(state_directory, "existing") as journal,
    ):
        return StoreCounts(gallery.count_people(), journal.count_events())


def write_backup(state_directory: Path, archive: Path) -> BackupResult:
    """The daemon may be running. An existing `archive` is replaced only by a complete backup."""
    _check_paths(state_directory, archive)
    with create_staging_directory(state_directory, archive.parent) as staging_directory:
        # The journal is copied first, so that the gallery's copy has every person that it names.
        damage_warning = _copy_journal(state_directory, staging_directory)
        _copy_gallery(state_directory, staging_directory)
        with ErasureLog(state_directory, "existing") as erasure_log:
            erase_from_copies(staging_directory, erasure_log.list_unfinished_ids())
        reconcile_stores(staging_directory)
        counts = count_contents(staging_directory)
        if archive.exists() and (
            reason := damage_warning
            or _find_reset_store(state_directory, staging_directory, archive)
        ):
            raise StreamrecError(f"{reason} So {archive} was not replaced. Choose another name.")
        _write_archive(staging_directory).replace(archive)
    return BackupResult(counts, damage_warning)


def reconcile_stores(staging_directory: Path) -> None:
    """Make the copies consistent. A concurrent erasure or rename may be in only one of them."""
    with Gallery(staging_directory) as gallery, Journal(staging_directory) as journal:
        names = gallery.get_names()
        highest_person_id = gallery.get_highest_person_id()
        forgotten_ids = journal.get_forgotten_ids()
        for person_id, name in journal.list_names():
            if person_id not in names and person_id <= highest_person_id:
                forgotten_ids.add(person_id)
            elif names.get(person_id, name) != name:
                journal.rename_person(person_id, names[person_id])
    erase_from_copies(staging_directory, forgotten_ids)


def erase_from_copies(staging_directory: Path, person_ids: Iterable[int]) -> None:
    with Gallery(staging_directory) as gallery, Journal(staging_directory) as journal:
        for person_id in person_ids:
            gallery.remove_person(person_id)
            journal.mark_forgotten(person_id)
            while journal.anonymise_events(person_id):
                pass
        gallery.scrub_files()


def _check_paths(state_directory: Path, archive: Path) -> None:
    with Gallery(state_directory, "existing") as gallery:
        if not (gallery.database.exists or (state_directory / Journal.file_name).exists()):
            raise StreamrecError(
                f"There is no gallery or journal in {state_directory}, so no backup was written. "
                "Check state_dir and STREAMREC_STATE_DIR."
            )
    if not archive.parent.is_dir():
        raise StreamrecError(f"There is no directory {archive.parent}.")
    if archive.exists() and not _is_backup(archive):
        raise StreamrecError(f"{archive} exists and is not a backup. Choose another name.")


def _copy_journal(state_directory: Path, staging_directory: Path) -> str | None:
    """Return a warning if damage kept events out of the copy."""
    copy_path = staging_directory / Journal.file_name
    try:
        with Journal(state_directory, "existing") as journal:
            if journal.database.exists:
                journal.database.copy_to(copy_path)
    except DamagedStoreError:
        copy_path.unlink(missing_ok=True)
        try:
            with Journal(state_directory, "damaged") as journal, Journal(staging_directory) as copy:
                lost_count = copy_readable_events(journal, copy).lost_count
        except DamagedStoreError:
            return "The journal is damaged, and none of its events can be read."
        if lost_count:
            return f"The journal is damaged, and {lost_count} of its events cannot be read."
    return None


def _copy_gallery(state_directory: Path, staging_directory: Path) -> None:
    with Gallery(state_directory, "existing") as gallery:
        if gallery.database.exists:
            gallery.database.copy_to(staging_directory / Gallery.file_name)


def _find_reset_store(state_directory: Path, staging_directory: Path, archive: Path) -> str | None:
    """Return a message if a store is unused, although its copy in `archive` was in use."""
    earlier_directory = staging_directory / "earlier"
    for store_class in BACKED_UP_STORES:
        with store_class(staging_directory) as store:
            if not store.is_unused():
                continue
        with suppress(BadZipFile, zlib.error, KeyError, DamagedStoreError):
            with ZipFile(archive) as zip_file:
                zip_file.extract(store_class.file_name, earlier_directory)
            with store_class(earlier_directory) as earlier_store:
                if not earlier_store.is_unused():
                    return f"{state_directory / store_class.file_name} is missing or new."
    return None


def _write_archive(staging_directory: Path) -> Path:
    archive = staging_directory / "backup.zip"
    archive.touch(0o600)
    with archive.open("wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as zip_file:
            zip_file.comment = ARCHIVE_COMMENT
            for store_class in BACKED_UP_STORES:
                zip_file.write(staging_directory / store_class.file_name, store_class.file_name)
        file.flush()
        fsync(file.fileno())
    return archive


def _is_backup(path: Path) -> bool:
    with suppress(BadZipFile):
        if path.is_file():
            with ZipFile(path) as zip_file:
                return zip_file.comment == ARCHIVE_COMMENT
    return False
