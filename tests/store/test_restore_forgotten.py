"""A backup does not restore a person who has been forgotten since."""

import subprocess
from contextlib import closing

import pytest

from streamrec.daemon.maintenance import ErasureFinisher
from streamrec.store import backup
from streamrec.store.backup import write_backup
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.people import forget_person, rename_person
from tests.support.commands import run_cli
from tests.support.gallery import add_person, make_random_set, read_directory_bytes
from tests.support.publishing import make_visit_events
from tests.support.stores import restore_backup


def populate_state(state_directory, *names):
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        for seed, name in enumerate(names):
            journal.append_events(
                make_visit_events(name, add_person(gallery, name, make_random_set(seed)).id)
            )


def list_names(state_directory):
    """Return the gallery's names, and assert that the journal has the same ones."""
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        names = [person.name for person in gallery.list_people()]
        assert sorted(name for _, name in journal.list_names()) == names
    return names


@pytest.fixture
def archive(state_directory, tmp_path):
    populate_state(state_directory, "Forgotten Name", "Kept Name")
    write_backup(state_directory, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_forgotten_people_are_omitted_unless_included(archive, state_directory):
    forget_person(state_directory, 1)
    for _ in range(2):
        assert "left out: 1" in run_cli("backup", "--restore", archive, "--yes").stderr
        assert list_names(state_directory) == ["Kept Name"]
        assert b"Forgotten Name" not in read_directory_bytes(state_directory)
    assert make_random_set(0).samples[0].vector.tobytes() not in read_directory_bytes(
        state_directory
    )

    run_cli("backup", "--restore", archive, "--yes", "--include-forgotten")
    assert list_names(state_directory) == ["Forgotten Name", "Kept Name"]
    restore_backup(archive, state_directory)
    assert list_names(state_directory) == ["Forgotten Name", "Kept Name"]


def test_the_erasure_log_survives_the_loss_of_both_stores(archive, state_directory):
    forget_person(state_directory, 1)
    (state_directory / Gallery.file_name).write_bytes(b"damage" * 1000)
    (state_directory / Journal.file_name).unlink()
    restore_backup(archive, state_directory)
    assert list_names(state_directory) == ["Kept Name"]


def test_an_erasure_that_only_the_journal_records_is_applied(archive, state_directory):
    forget_person(state_directory, 1)
    (state_directory / ErasureLog.file_name).unlink()
    restore_backup(archive, state_directory)
    assert list_names(state_directory) == ["Kept Name"]


@pytest.mark.parametrize("has_erasure_log", [True, False])
def test_another_gallerys_person_with_the_same_id_is_restored(
    archive, state_directory, tmp_path, has_erasure_log
):
    other_directory = tmp_path / "other"
    populate_state(other_directory, "Other One", "Other Two")
    forget_person(other_directory, 1)
    if not has_erasure_log:
        (other_directory / ErasureLog.file_name).unlink()
    restore_backup(archive, other_directory)
    assert list_names(other_directory) == ["Forgotten Name", "Kept Name"]


@pytest.mark.parametrize("is_reconciled", [True, False], ids=["this version", "version 0.1.0"])
def test_changes_during_a_backup_leave_the_stores_consistent(
    archive, state_directory, tmp_path, monkeypatch, is_reconciled
):
    copy_gallery = backup._copy_gallery

    def change_then_copy(*directories):
        forget_person(state_directory, 1)
        rename_person(state_directory, 2, "New Name")
        return copy_gallery(*directories)

    monkeypatch.setattr(backup, "_copy_gallery", change_then_copy)
    if not is_reconciled:
        monkeypatch.setattr(backup, "reconcile_stores", lambda directory: None)
    write_backup(state_directory, archive)
    restore_backup(archive, tmp_path / "new")
    assert list_names(tmp_path / "new") == ["New Name"]
    assert b"Forgotten Name" not in read_directory_bytes(tmp_path / "new")


def test_a_copy_of_the_erasure_log_applies_in_a_new_state_directory(
    archive, state_directory, tmp_path
):
    forget_person(state_directory, 1)
    (state_directory / ErasureLog.file_name).unlink()  # as version 0.1.0 left the state
    (tmp_path / "new").mkdir()
    with closing(ErasureFinisher(state_directory)):  # as in a running daemon
        forget_person(state_directory, 2)
        subprocess.run(["cp", state_directory / ErasureLog.file_name, tmp_path / "new"], check=True)
    restore_backup(archive, tmp_path / "new")
    assert list_names(tmp_path / "new") == []
