import json
import sqlite3
import stat
import threading
from contextlib import closing
from zipfile import ZipFile

import pytest

from streamrec.daemon.lock import lock_state_directory
from streamrec.errors import StreamrecError
from streamrec.store.backup import StoreCounts, count_contents, write_backup
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.restore import unpack_backup
from streamrec.wire.events import CameraUp
from tests.support.commands import run_cli
from tests.support.gallery import FINGERPRINT, add_person, make_random_set
from tests.support.stores import restore_backup


@pytest.fixture
def archive(state_directory, tmp_path):
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        add_person(gallery, "A", make_random_set(1, 3))
        journal.append_events([CameraUp(camera="door", time=1.0)])
    write_backup(state_directory, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_restores_into_a_new_state_directory(archive, gallery, tmp_path):
    restore_backup(archive, tmp_path / "other")
    with Gallery(tmp_path / "other") as other_gallery:
        assert other_gallery.list_people() == gallery.list_people()
        assert other_gallery.get_crop(2).jpeg == gallery.get_crop(2).jpeg
    assert count_contents(tmp_path / "other") == StoreCounts(person_count=1, event_count=1)
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600


def test_ids_revisions_and_seqs_continue_after_a_restore(archive, gallery, state_directory):
    with Journal(state_directory) as journal:
        later_person = add_person(gallery, "B", make_random_set(2))
        journal.append_events([CameraUp(camera="door", time=2.0)])
        revision, metadata = gallery.get_revision(), journal.get_metadata()
        restore_backup(archive, state_directory)
        assert [person.name for person in gallery.list_people()] == ["A"]
        assert gallery.get_revision() > revision
        assert add_person(gallery, "C").id > later_person.id
        assert journal.get_metadata().id != metadata.id
        [event] = journal.append_events([CameraUp(camera="door", time=3.0)])
        assert event.seq > metadata.newest_seq


def test_restores_over_damaged_stores(archive, state_directory):
    (state_directory / "gallery.db").write_bytes(b"damage" * 1000)
    with (state_directory / "journal.db").open("r+b") as file:
        file.truncate(6000)
    run_cli("backup", "--restore", archive, "--yes")
    assert count_contents(state_directory) == StoreCounts(person_count=1, event_count=1)


def test_a_backup_during_concurrent_writes_has_no_partial_person(archive, state_directory):
    stop_event = threading.Event()

    def add_people():
        with Gallery(state_directory) as gallery:
            for seed in range(2, 300):
                if not stop_event.is_set():
                    add_person(gallery, f"Person {seed}", make_random_set(seed, 3))

    writer = threading.Thread(target=add_people)
    writer.start()
    try:
        for _ in range(4):
            result = write_backup(state_directory, archive)
            with (
                unpack_backup(archive, state_directory) as staging_directory,
                Gallery(staging_directory) as copy,
            ):
                snapshot = copy.read_snapshot(FINGERPRINT)
            sample_counts = [len(enrolled_set.samples) for enrolled_set in snapshot]
            assert sample_counts == [3] * result.counts.person_count
    finally:
        stop_event.set()
        writer.join()


def make_member_corruption(edit_members):
    def corrupt_archive(archive):
        with ZipFile(archive) as zip_file:
            members = {name: zip_file.read(name) for name in zip_file.namelist()}
        with ZipFile(archive, "w") as zip_file:
            for name, data in edit_members(members).items():
                zip_file.writestr(name, data)

    return corrupt_archive


def make_sql_corruption(script):
    def corrupt_archive(archive):
        def edit_members(members):
            path = archive.with_name("changed.db")
            path.write_bytes(members["gallery.db"])
            with closing(sqlite3.connect(path)) as connection:
                connection.executescript(script)
            return members | {"gallery.db": path.read_bytes()}

        make_member_corruption(edit_members)(archive)

    return corrupt_archive


CORRUPTIONS = {
    "missing": lambda archive: archive.unlink(),
    "text": lambda archive: archive.write_text("text"),
    "truncated": lambda archive: archive.write_bytes(archive.read_bytes()[:-99]),
    "zeroed bytes": lambda archive: archive.write_bytes(
        archive.read_bytes()[:500] + bytes(9) + archive.read_bytes()[509:]
    ),
    "an extra member": make_member_corruption(lambda members: members | {"../stray": b"stray"}),
    "an empty store": make_member_corruption(lambda members: members | {"gallery.db": b""}),
    "not SQLite": make_member_corruption(lambda members: members | {"gallery.db": b"text" * 999}),
    "swapped": make_member_corruption(
        lambda members: members | {"gallery.db": members["journal.db"]}
    ),
    "newer": make_sql_corruption("PRAGMA user_version = 99"),
    "other tables": make_sql_corruption("DROP TABLE features"),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_an_invalid_archive_changes_nothing(archive, gallery, state_directory, corruption):
    add_person(gallery, "B", make_random_set(2))
    CORRUPTIONS[corruption](archive)
    with pytest.raises(StreamrecError, match=r"backup\.zip"):
        restore_backup(archive, state_directory)
    assert gallery.count_people() == 2


def test_never_overwrites_another_kind_of_file(archive, state_directory):
    with pytest.raises(StreamrecError, match="is not a backup"):
        write_backup(state_directory, state_directory / "gallery.db")


def test_a_restore_needs_confirmation_and_a_stopped_daemon(gallery, state_directory, tmp_path):
    add_person(gallery, "A")
    with lock_state_directory(state_directory):
        archive = json.loads(run_cli("backup", tmp_path, "--json").stdout)["file"]
        add_person(gallery, "B")
        assert "Stop it first" in run_cli("backup", "--restore", archive, "-y", check=False).stderr
    assert "pass --yes" in run_cli("backup", "--restore", archive, input="", check=False).stderr
    assert gallery.count_people() == 2
    run_cli("backup", "--restore", archive, input="y\n")
    assert gallery.count_people() == 1
