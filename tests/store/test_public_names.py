"""Pins the names that users and stored files depend on, so that no refactoring changes them."""

import hashlib
import json
from zipfile import ZipFile

import pytest

from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.keys import KeyStore
from tests.support.commands import run_cli
from tests.support.gallery import add_person, make_random_set
from tests.support.publishing import make_camera_up_events


def run_json_command(*arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)


@pytest.fixture
def person(state_directory):
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        journal.append_events(make_camera_up_events(4))
        return add_person(gallery, "Ada", make_random_set(1, 2), make_random_set(2, 1, "video"))


def test_json_keys_of_people_rename_and_forget(person):
    expected = {"id": 1, "name": "Ada", "sets": 2, "samples": 3, "enrolled": person.enrolment_time}
    assert run_json_command("people") == [expected]
    assert run_json_command("rename", "Ada", "Grace") == expected | {"name": "Grace"}
    assert run_json_command("forget", "Grace", "--yes") == {"id": 1, "samples": 3, "finished": True}


def test_json_keys_of_backup_and_salvage_and_the_archive_layout(person, tmp_path):
    archive = tmp_path / "backup.zip"
    expected = {"file": str(archive), "people": 1, "events": 4}
    assert run_json_command("backup", archive) == expected
    assert run_json_command("backup", "--restore", archive, "--yes") == expected | {"forgotten": 0}
    assert run_json_command("salvage", "--yes") == {"events": 4, "lost": 0}
    with ZipFile(archive) as zip_file:
        assert zip_file.namelist() == ["journal.db", "gallery.db"]
        assert zip_file.comment == b"streamrec backup"


def test_json_keys_of_a_sample(person, state_directory):
    with Gallery(state_directory) as gallery:
        assert gallery.list_samples(person.id)[2].to_dict() == {"id": 3, "set": 2, "kind": "video"}


def test_key_file_names_and_json_keys(state_directory, tmp_path):
    keys = KeyStore(state_directory)
    keys.issue_key("tablet", tmp_path / "tablet.key")
    public_file = state_directory / "keys" / "tablet.public"
    assert set(public_file.parent.iterdir()) == {
        public_file,
        state_directory / "keys" / "server.secret",
    }
    [client] = keys.list_clients()
    assert client.to_dict() == {
        "name": "tablet",
        "public_key": public_file.read_text(),
        "made": public_file.stat().st_mtime,
    }


@pytest.mark.parametrize(
    ("store_class", "file_name", "expected_digests"),
    [
        (Gallery, "gallery.db", ["8704e066869c"]),
        (Journal, "journal.db", ["4bb30acedaf0", "37c8e1cf0452"]),
        (ErasureLog, "erasures.db", ["31f61af5c27d"]),
    ],
)
def test_shipped_migrations_are_unchanged(store_class, file_name, expected_digests):
    """A restore compares schemas as text, so even a changed comment rejects earlier backups."""
    digests = [hashlib.sha256(sql.encode()).hexdigest()[:12] for sql in store_class.migrations]
    assert store_class.file_name == file_name
    assert digests[: len(expected_digests)] == expected_digests
