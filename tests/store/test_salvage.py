"""A damaged journal: how it is reported, which commands still work, and its salvage."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from streamrec.daemon.publishing import replay
from streamrec.store.backup import write_backup
from streamrec.store.event_filter import EventFilter
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from streamrec.store.salvage import salvage_journal
from streamrec.wire import codec
from tests.support.commands import run_cli
from tests.support.gallery import add_person, read_directory_bytes
from tests.support.publishing import make_visit_events
from tests.support.stores import (
    PAGE_BYTES,
    damage_journal,
    list_leaf_pages,
    write_version_1_journal,
    zero_pages,
)


@pytest.fixture
def events(state_directory):
    """3,000 events of two enrolled people, in a version 1 journal."""
    with Gallery(state_directory) as gallery:
        people = [add_person(gallery, "Ada"), add_person(gallery, "Grace")]
    (state_directory / Journal.file_name).unlink()
    visits = (
        make_visit_events(people[index % 2].name, people[index % 2].id, track=f"t{index}")
        for index in range(1000)
    )
    return write_version_1_journal(
        state_directory, [event for visit_events in visits for event in visit_events]
    )


def read_events(state_directory):
    with Journal(state_directory) as journal:
        journal.database.check_integrity()
        return journal.query_events(EventFilter(), 10**6)


def test_check_reports_damage_and_salvage_keeps_the_rest(events, state_directory):
    with Journal(state_directory, "damaged") as journal:
        metadata = journal.get_metadata()
    damage_journal(state_directory)
    check_result = run_cli("check", "--preset", "classic", "--json", check=False)
    [failure] = [check for check in json.loads(check_result.stdout)["checks"] if not check["ok"]]
    assert (failure["subject"], check_result.returncode) == ("journal", 1)
    assert "streamrec salvage" in failure["detail"]
    assert "streamrec salvage" in run_cli("events", "--json", check=False).stderr
    assert "pass --yes" in run_cli("salvage", input="", check=False).stderr

    result = json.loads(run_cli("salvage", "--yes", "--json").stdout)
    salvaged_events = read_events(state_directory)
    assert 0 < result["lost"] < 300
    assert (result["events"], len(salvaged_events)) == (3000 - result["lost"],) * 2
    assert set(salvaged_events) < set(events)
    with Journal(state_directory) as journal:
        assert journal.get_metadata() == metadata
        event_filter = EventFilter(since=events[-1].time)
        assert journal.query_events(event_filter)[-1] == events[-1]
    run_cli("check", "--preset", "classic")


@pytest.mark.parametrize("table_or_index", ["by_track", "names", "spans", "forgotten", "head"])
def test_damage_outside_the_events_loses_none(events, state_directory, table_or_index):
    path = state_directory / Journal.file_name
    zero_pages(path, list_leaf_pages(path, table_or_index))
    assert salvage_journal(state_directory).lost_count == 0
    assert read_events(state_directory) == events
    with Journal(state_directory) as journal:
        assert journal.get_metadata().newest_seq == 3000


@pytest.mark.parametrize("seed", range(8))
def test_random_damage_never_alters_an_event(events, state_directory, seed):
    path, rng = state_directory / Journal.file_name, random.Random(seed)
    page_count = path.stat().st_size // PAGE_BYTES
    if seed:
        zero_pages(path, rng.sample(range(4, page_count + 1), 6))
    else:
        path.write_bytes(path.read_bytes()[: page_count // 3 * PAGE_BYTES])
    result = salvage_journal(state_directory)
    salvaged_events = read_events(state_directory)
    assert set(salvaged_events) <= set(events)
    min_event_count = 1000 if seed else 500  # seed 0 truncates the file
    assert len(salvaged_events) == 3000 - result.lost_count > min_event_count


def test_a_row_that_cannot_be_decoded_counts_as_damage(events, state_directory):
    with closing(sqlite3.connect(state_directory / Journal.file_name)) as connection, connection:
        connection.execute("UPDATE events SET details = x'c1' WHERE seq = 5")
        connection.execute("UPDATE events SET camera = CAST(x'ff' AS TEXT) WHERE seq = 9")
    with Journal(state_directory) as journal:
        assert journal.read_page(0).damaged_seqs == [5, 9]
    assert salvage_journal(state_directory).lost_count == 2


def test_a_person_can_be_forgotten_and_salvage_finishes_the_erasure(events, state_directory):
    damage_journal(state_directory)
    result = run_cli("forget", "Ada", "--yes", "--json")
    assert json.loads(result.stdout)["finished"] is False
    assert "streamrec salvage" in result.stderr
    assert b"Ada" not in read_directory_bytes(state_directory)
    assert not run_cli("salvage", "--yes").stderr
    with closing(sqlite3.connect(state_directory / Journal.file_name)) as connection:
        rows = connection.execute("SELECT type FROM events WHERE person = 1").fetchall()
    assert rows == [("forgotten",)]


def test_a_backup_holds_the_gallery_and_the_readable_events(events, state_directory, tmp_path):
    complete_archive = tmp_path / "complete.zip"
    write_backup(state_directory, complete_archive)
    original_bytes = complete_archive.read_bytes()
    damage_journal(state_directory)
    assert "was not replaced" in run_cli("backup", complete_archive, check=False).stderr
    assert complete_archive.read_bytes() == original_bytes

    assert "cannot be read" in run_cli("backup", tmp_path / "partial.zip").stderr
    result = run_cli("backup", "--restore", tmp_path / "partial.zip", "--yes", "--json")
    assert json.loads(result.stdout)["people"] == 2
    assert 2700 < len(read_events(state_directory)) < 3000


def test_an_unreadable_journal_does_not_block_the_gallery(events, state_directory, tmp_path):
    zero_pages(state_directory / Journal.file_name, [1])
    assert "restore a backup or delete" in run_cli("salvage", "--yes", check=False).stderr
    assert "People: 2. Events: 0." in run_cli("backup", tmp_path / "backup.zip").stdout
    run_cli("forget", "Ada", "--yes")
    assert b"Ada" not in (state_directory / Gallery.file_name).read_bytes()


def test_replay_does_not_skip_events_that_a_salvage_recovers(events, state_directory):
    path = state_directory / Journal.file_name
    zero_pages(path, list_leaf_pages(path, "names"))
    with Journal(state_directory) as journal:
        response = replay.handle_request(journal, codec.pack_map({"v": 1, "after": 0}))
    assert "damaged" in response["error"]
