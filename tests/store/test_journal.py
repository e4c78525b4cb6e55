import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from streamrec.store.database import StoreError
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.store.retention import delete_events
from streamrec.wire import (
    CameraDown,
    Erased,
    Forgotten,
    Identified,
    Retracted,
    TrackEnded,
    TrackStarted,
    to_map,
)
from tests.support.gallery import read_directory_bytes
from tests.support.publishing import (
    make_camera_up_events,
    make_identified_event,
    make_track_event,
    make_visit_events,
)

ALL_EVENTS = EventFilter()


def test_events_are_read_as_they_were_appended(journal):
    appended_events = journal.append_events(
        [*make_camera_up_events(1), *make_visit_events("Zoë/'); --", 7, zone="step", position=1.5)]
    )
    assert [event.seq for event in appended_events] == [1, 2, 3, 4]
    assert journal.query_events(ALL_EVENTS) == appended_events
    assert journal.query_events(ALL_EVENTS, 2, newest_first=True) == appended_events[:1:-1]
    assert [event["seq"] for event in journal.read_page(1, limit=2).items] == [2, 3]


def test_a_page_ends_at_the_given_newest_seq(journal):
    journal.append_events(make_camera_up_events(4))
    page = journal.read_page(1, newest_seq=3)
    assert ([message["seq"] for message in page.items], page.through_seq) == ([2, 3], 3)


def test_a_reason_that_is_not_utf8_is_journalled_with_replacements(journal):
    journal.append_events([CameraDown(camera="door", time=1.0, reason="no file caf\udce9.mp4")])
    assert journal.query_events(ALL_EVENTS)[0].reason == "no file caf?.mp4"


def test_queries_match_a_reference_filter_with_timestamps_out_of_order(journal):
    rng = random.Random(1)
    events = journal.append_events(
        event
        for visit_index in range(900)
        for event in make_visit_events(
            "NAME",
            rng.randrange(5),
            track=f"t{visit_index}",
            camera=rng.choice("abc"),
            time=float(visit_index + rng.randrange(-100, 100)),
        )
    )
    conditions = {
        "since": (200.0, lambda event: event.time >= 200),
        "until": (700.0, lambda event: event.time < 700),
        "person_id": (3, lambda event: getattr(event, "person", None) == 3),
        "camera": ("b", lambda event: event.camera == "b"),
        "types": (["identified", "track_started"], lambda event: event.type != "track_ended"),
        "tracks": (["t300", "t400"], lambda event: event.track in ("t300", "t400")),
        "after_seq": (800, lambda event: event.seq > 800),
        "before_seq": (2500, lambda event: event.seq < 2500),
    }
    for _ in range(40):
        chosen_keys = rng.sample(sorted(conditions), rng.randrange(4))
        event_filter = EventFilter(**{key: conditions[key][0] for key in chosen_keys})
        expected = [
            event for event in events if all(conditions[key][1](event) for key in chosen_keys)
        ]
        assert [event["seq"] for event in journal.scan_events(event_filter)] == [
            event.seq for event in expected
        ]
        assert journal.query_events(event_filter, 10, newest_first=True) == expected[::-1][:10]


def test_no_seq_is_reused_after_everything_has_expired(journal, state_directory):
    journal.append_events(
        [*make_camera_up_events(1100, time=10.0), make_track_event(TrackStarted, time=11.0)]
    )
    assert [delete_events(journal, 1101) for _ in range(3)] == [1024, 77, 0]
    assert journal.list_open_tracks() == []
    with Journal(state_directory) as reopened_journal:
        assert reopened_journal.append_events(make_camera_up_events(1))[0].seq == 1102


def test_open_tracks_exclude_ended_tracks(journal):
    *_, latest_event = journal.append_events(
        [*make_visit_events("A", 1, track="ended"), *make_visit_events("B", 2, track="open")[:2]]
    )
    assert journal.list_open_tracks() == [latest_event]


def test_a_full_disk_changes_nothing_and_the_append_can_be_retried(journal):
    events = make_camera_up_events(2000)
    with journal.database.read_transaction() as connection:
        connection.execute("PRAGMA max_page_count = 20")
    with pytest.raises(StoreError, match="disk is full"):
        journal.append_events(events)
    assert journal.get_metadata().newest_seq == 0
    connection.execute("PRAGMA max_page_count = 100000")
    assert [event.seq for event in journal.append_events(events)] == list(range(1, 2001))


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_erasure_keeps_every_seq_and_removes_the_personal_fields(journal, is_rewritten):
    retracted = make_track_event(Retracted, reason="another face", name="Gone", person=1)
    original_events = journal.append_events(
        [*make_visit_events("Gone", 1), retracted, *make_visit_events("Stays", 2, track="t2")]
    )
    journal.mark_forgotten(1)
    journal.mark_forgotten(1)
    if is_rewritten:
        assert [journal.anonymise_events(1) for _ in range(2)] == [3, 0]

    erased_events = journal.query_events(ALL_EVENTS)
    assert [type(event) for event in erased_events[:4]] == [
        TrackStarted,
        Erased,
        TrackEnded,
        Retracted,
    ]
    assert erased_events[2].outcome == "unclear"
    assert not any(
        {"name", "person", "distance"} & to_map(event).keys() for event in erased_events[:4]
    )
    assert erased_events[4:7] == original_events[4:]
    assert erased_events[7:] == [Forgotten(person=1, seq=8, time=erased_events[7].time)]
    assert journal.query_events(EventFilter(types=["erased"])) == [erased_events[1]]
    assert journal.query_events(EventFilter(types=["identified"])) == [erased_events[5]]
    assert journal.query_events(EventFilter(person_id=1)) == erased_events[7:]


def test_a_reused_name_id_does_not_name_a_forgotten_persons_events(journal):
    journal.append_events([make_identified_event("Gone", 1)])
    journal.mark_forgotten(1)
    journal.append_events([make_identified_event("Newcomer", 2)])
    assert [event.type for event in journal.query_events(ALL_EVENTS)] == [
        "erased",
        "forgotten",
        "identified",
    ]


def test_erased_names_leave_the_disk_while_another_connection_is_open(journal, state_directory):
    rng = random.Random(2)
    person_ids = rng.sample(range(1, 600), 599)
    journal.append_events(
        make_identified_event(f"<first {person_id}>" + "x" * rng.randrange(99), person_id)
        for person_id in person_ids
    )
    for person_id in person_ids[::6]:
        journal.rename_person(person_id, f"<second {person_id}>" + "y" * rng.randrange(150))
    with Journal(state_directory) as other_journal:
        for person_id in person_ids[::15]:
            other_journal.mark_forgotten(person_id)
            other_journal.database.truncate_wal()
            assert f" {person_id}>".encode() not in read_directory_bytes(state_directory)
    assert f" {person_ids[1]}>".encode() in read_directory_bytes(state_directory)


def test_a_late_event_does_not_restore_a_forgotten_name(journal, state_directory):
    journal.mark_forgotten(9)
    late_events = journal.append_events(make_visit_events("Forgotten Name", 9))
    assert [event.type for event in late_events] == ["track_started", "erased", "track_ended"]
    assert journal.query_events(EventFilter(after_seq=1)) == late_events
    assert b"Forgotten Name" not in read_directory_bytes(state_directory)
    assert journal.get_highest_person_id() == 9


def test_a_rename_applies_to_past_events(journal):
    journal.append_events([*make_visit_events("Old", 1), *make_visit_events("Other", 2)])
    journal.rename_person(1, "New")
    events = journal.query_events(EventFilter(types=["identified"]))
    assert [event.name for event in events] == ["New", "Other"]


def test_a_restored_copy_gets_a_new_id_and_continues_the_seqs(journal):
    journal.append_events(make_camera_up_events(2))
    old_metadata = journal.get_metadata()
    journal.renew_id(replaced_newest_seq=10)
    assert journal.get_metadata().id != old_metadata.id
    assert journal.get_metadata().origin_seq == 10
    assert journal.append_events(make_camera_up_events(1))[0].seq == 11


def test_a_version_1_journal_opens(state_directory):
    state_directory.mkdir()
    with closing(sqlite3.connect(state_directory / Journal.file_name)) as connection:
        connection.executescript(Path(__file__).with_name("journal_v1.sql").read_text("utf-8"))
    with Journal(state_directory) as journal:
        [identified] = journal.query_events(EventFilter(person_id=5, types=["identified"]))
        assert identified == make_identified_event("ORL 5", 5, time=1700000001.0, seq=3)
        assert isinstance(journal.list_open_tracks()[0], Identified)
        assert journal.append_events([make_identified_event("ORL 6", 6)])[0].type == "erased"
        assert journal.get_metadata().newest_seq == 5
