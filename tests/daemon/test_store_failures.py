"""The running daemon, with a wrong clock, a locked journal or a damaged one."""

import json
import os
import subprocess
import time

import pytest

from streamrec.store.erasure_log import Erasure, ErasureLog
from streamrec.store.event_filter import EventFilter
from streamrec.store.gallery import Gallery
from streamrec.store.journal import ANONYMISE_BATCH_SIZE, Journal
from streamrec.wire import Expired, Forgotten, Subscriber
from tests.daemon.helpers import ENROLLED_NAME, build_camera_config
from tests.support import run_cli, start_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.downloads import require_program
from tests.support.gallery import add_person, read_directory_bytes
from tests.support.publishing import make_camera_up_events, make_identified_event, receive_events
from tests.support.stores import (
    damage_journal,
    hold_transaction,
    invalidate_page_caches,
    list_leaf_pages,
    write_version_1_journal,
    zero_pages,
)

DAY_SECONDS = 86400
CLASSIC_CONFIG = {"preset": "classic"}


def get_faketime_environment(offset):
    """Return the variables that `faketime -f` sets. The wrapper does not forward signals."""
    command = [require_program("faketime"), "-f", offset, "printenv", "LD_PRELOAD"]
    return {"LD_PRELOAD": subprocess.check_output(command, text=True).strip(), "FAKETIME": offset}


def list_unfinished_ids(state_directory):
    with ErasureLog(state_directory, "existing") as erasures:
        return erasures.list_unfinished_ids()


def contains_text(state_directory, text):
    """Uses a subprocess, because closing a file here would drop this process's SQLite locks."""
    return subprocess.run(["grep", "-rqF", "-D", "skip", text, state_directory]).returncode == 0


def test_old_events_expire(empty_video, state_directory):
    now = time.time()
    write_version_1_journal(
        state_directory,
        [
            *make_camera_up_events(3000, time=now - 31 * DAY_SECONDS),
            *make_camera_up_events(1, time=now),
        ],
    )
    with Daemon(build_camera_config(hall=empty_video) | CLASSIC_CONFIG) as daemon:
        wait_until(lambda: daemon.list_events()[0].seq == 3001)


def test_a_clock_forty_days_ahead_is_reported_and_expires_nothing(empty_video, state_directory):
    journalled = write_version_1_journal(state_directory, make_camera_up_events(10))
    config = build_camera_config(hall=empty_video) | CLASSIC_CONFIG
    with Daemon(config, env=get_faketime_environment("+40d")) as daemon:
        daemon.wait_for_event("camera_up", camera="hall")
        [problem] = daemon.get_status().problems
        assert "40 days later" in problem
        wait_until(lambda: "40 days later" in daemon.log)
        daemon.stop()
    with Daemon(config) as daemon:
        assert daemon.get_status().problems == []
        assert daemon.list_events()[:10] == journalled


def test_events_of_a_clock_that_was_behind_survive_its_correction(empty_video):
    config = build_camera_config(hall=empty_video) | CLASSIC_CONFIG
    with Daemon(config, env=get_faketime_environment("-40d")) as daemon:
        backdated_event = daemon.wait_for_event("camera_up")
        daemon.stop()
    with Daemon(config) as daemon:
        daemon.wait_for_event("camera_up", after=backdated_event.seq)
        assert daemon.list_events()[0] == backdated_event
        wait_until(lambda: "aged from now" in daemon.log)


def test_forget_takes_effect_while_a_reader_holds_the_journal(
    one_person_video, enrolled_gallery, state_directory
):
    with Daemon(build_camera_config(door=one_person_video)) as daemon:
        identified = daemon.wait_for_event("identified")
        with hold_transaction(state_directory / Journal.file_name):
            assert "The erasure is recorded" in run_cli("forget", ENROLLED_NAME, "--yes").stderr
            forgotten = daemon.wait_for_event("forgotten", person=identified.person)
            with Subscriber(after=forgotten.seq, types=["retracted", "heartbeat"]) as subscriber:
                wait_until(lambda: next(subscriber).type == "retracted")
                assert next(subscriber).type == "heartbeat"
            assert daemon.get_status().person_count == 0
            assert ENROLLED_NAME not in run_cli("events", "--json").stdout
            wait_until(lambda: "erasure is unfinished" in str(daemon.get_status().problems))
        wait_until(lambda: daemon.get_status().is_healthy)
        assert list_unfinished_ids(state_directory) == []
        assert not contains_text(state_directory, ENROLLED_NAME)


def test_heartbeats_and_forget_continue_while_a_writer_holds_the_journal(
    one_person_video, enrolled_gallery, state_directory
):
    with Daemon(build_camera_config(door=one_person_video)) as daemon:
        daemon.wait_for_event("identified")
        with hold_transaction(state_directory / Journal.file_name, "BEGIN IMMEDIATE"):
            run_cli("forget", ENROLLED_NAME, "--yes")
            wait_until(lambda: "events wait in memory" in str(daemon.get_status().problems))
            assert daemon.get_status().person_count == 0
            with Subscriber(types="heartbeat") as subscriber:
                assert len(receive_events(subscriber, 2)) == 2
        daemon.wait_for_event("forgotten")
        daemon.wait_for_event("retracted")
        wait_until(lambda: not contains_text(state_directory, ENROLLED_NAME))


def test_a_long_erasure_releases_the_write_lock_and_survives_a_kill(empty_video, state_directory):
    event_count = 50 * ANONYMISE_BATCH_SIZE
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        person = add_person(gallery, "Frequent Visitor")
        journal.append_events([make_identified_event(person.name, person.id)] * event_count)

    def count_unerased_rows():
        with Journal(state_directory) as journal, journal.database.read_transaction() as connection:
            return connection.execute("SELECT count(name_id) FROM events").fetchone()[0]

    with Daemon(build_camera_config(hall=empty_video) | CLASSIC_CONFIG) as daemon:
        with start_cli("forget", person.name, "--yes") as process:
            wait_until(lambda: count_unerased_rows() < event_count)
            process.kill()
        with (
            Journal(state_directory) as journal,
            journal.database.write_transaction() as connection,
        ):
            [(remaining_count,)] = connection.execute("SELECT count(name_id) FROM events")
            assert remaining_count > 0, "the erasure held the write lock to its end"
            assert journal.query_events(EventFilter(types=["identified"])) == []
        with Subscriber(after=event_count, types="forgotten") as subscriber:
            assert isinstance(receive_events(subscriber, 1)[0], Forgotten)
        wait_until(lambda: not list_unfinished_ids(state_directory))
        assert count_unerased_rows() == 0
        assert daemon.stop() == 0
    assert b"Frequent Visitor" not in read_directory_bytes(state_directory)


def test_an_erasure_that_was_only_recorded_is_finished_at_the_start(empty_video, state_directory):
    with Gallery(state_directory) as gallery, ErasureLog(state_directory) as erasures:
        person = add_person(gallery, "Recorded Name")
        erasures.record_erasure(Erasure(person.id, person.enrolment_time))
    with Daemon(build_camera_config(hall=empty_video) | CLASSIC_CONFIG) as daemon:
        daemon.wait_for_event("forgotten", person=person.id)
        wait_until(lambda: not contains_text(state_directory, "Recorded Name"))


def test_damage_is_reported_in_the_status_and_to_subscribers(empty_video, state_directory, caplog):
    write_version_1_journal(state_directory, make_camera_up_events(5000))
    damage_journal(state_directory)
    with Daemon(build_camera_config(hall=empty_video) | CLASSIC_CONFIG) as daemon:
        status = json.loads(run_cli("status", "--json").stdout)
        assert not status["healthy"]
        assert "streamrec salvage" in status["problems"][0]

        with Subscriber(after=0) as subscriber:
            received_events = []
            while not received_events or received_events[-1].camera != "hall":
                received_events += receive_events(subscriber, 1)
        notices = [event for event in received_events if isinstance(event, Expired)]
        assert notices
        assert all(notice.damaged for notice in notices)
        covered_seqs = [
            seq
            for event in received_events
            for seq in range(getattr(event, "first", event.seq), event.seq + 1)
        ]
        assert covered_seqs == list(range(1, 5002))
        assert "journal is damaged" in caplog.text

        lost_count = sum(notice.seq - notice.first + 1 for notice in notices)
        assert f"Lost: {lost_count}." in run_cli("salvage", "--yes").stdout
        wait_until(lambda: daemon.get_status().is_healthy)


@pytest.mark.parametrize("damaged_name", ["by_type", "head"])
def test_salvage_lets_the_running_daemon_journal_its_pending_events(
    empty_video, state_directory, damaged_name
):
    path = state_directory / Journal.file_name
    with (
        Daemon(build_camera_config(hall=empty_video) | CLASSIC_CONFIG) as daemon,
        Subscriber(after=0) as subscriber,
    ):
        assert receive_events(subscriber, 1)[0].camera == "hall"
        zero_pages(path, list_leaf_pages(path, damaged_name))
        invalidate_page_caches(path)
        wait_until(lambda: "is damaged" in str(daemon.get_status().problems))
        daemon.reload_config(
            build_camera_config(hall=empty_video, yard=empty_video) | CLASSIC_CONFIG
        )
        wait_until(lambda: "events wait in memory" in str(daemon.get_status().problems))
        run_cli("salvage")
        wait_until(lambda: next(subscriber).camera == "yard")
        wait_until(lambda: daemon.get_status().is_healthy)
        assert [event.seq for event in daemon.list_events()] == [1, 2]


def test_a_journal_that_is_truncated_under_the_daemon_is_reported(
    empty_video, enrolled_gallery, state_directory
):
    with Daemon(build_camera_config(hall=empty_video)) as daemon:
        daemon.wait_for_event("camera_up")
        os.truncate(state_directory / Journal.file_name, 0)
        assert "the file is empty" in run_cli("status").stdout
        assert "the file is empty" in run_cli("forget", ENROLLED_NAME, "--yes").stderr
        wait_until(lambda: daemon.get_status().person_count == 0)
