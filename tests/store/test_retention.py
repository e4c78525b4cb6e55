"""Expiry on a real journal, under a simulated clock."""

import logging
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.daemon import expiry
from streamrec.store.journal import Journal
from streamrec.store.retention_clock import ClockReading, ClockState, advance_clock
from tests.support.publishing import make_camera_up_events
from tests.support.stores import write_version_1_journal

MINUTE, HOUR, DAY = 60, 3600, 86400  # seconds
START_TIME = 1_900_000_000.0
KEEP_DAYS = 30


class SimulatedHost:
    """A host whose wall clock reads `true_time + offset_seconds`, and the daemon's expiry on it."""

    def __init__(self, state_directory, exit_stack, monkeypatch):
        self.true_time, self.offset_seconds = START_TIME, 0.0
        self._boot_time = START_TIME - 100
        self._open_journal = lambda: exit_stack.enter_context(Journal(state_directory))
        monkeypatch.setattr(expiry, "read_clock", self.read_clock)

    def read_clock(self):
        uptime = self.true_time - self._boot_time
        return ClockReading(self.true_time + self.offset_seconds, uptime, str(self._boot_time))

    def start_daemon(self, downtime_seconds=0, offset_seconds=None, is_reboot=True):
        self.true_time += downtime_seconds
        self.offset_seconds = self.offset_seconds if offset_seconds is None else offset_seconds
        if is_reboot:
            self._boot_time = self.true_time - 30
        self.journal = self._open_journal()
        self.expiry = expiry.JournalExpiry(self.journal)
        self.advance_time(0)

    def advance_time(self, seconds):
        """Expiry runs only at the end, since the clock does not jump during the interval."""
        self.true_time += seconds
        while self.expiry.run_step(KEEP_DAYS, self.true_time):
            pass

    def add_event(self, timestamp=None):
        [event] = self.journal.append_events(
            make_camera_up_events(1, time=timestamp or self.true_time + self.offset_seconds)
        )
        self.advance_time(MINUTE)
        return event.seq

    def list_seqs(self):
        return [event["seq"] for event in self.journal.read_page(0).items]


@pytest.fixture
def host(state_directory, monkeypatch, caplog):
    caplog.set_level(logging.WARNING)
    with ExitStack() as exit_stack:
        yield SimulatedHost(state_directory, exit_stack, monkeypatch)


def assert_aged_from_now(host, seq):
    host.advance_time(29.9 * DAY)
    assert seq in host.list_seqs()
    host.advance_time(0.2 * DAY)
    assert seq not in host.list_seqs()


def test_events_expire_after_keep_days(host, caplog):
    host.start_daemon()
    host.add_event()
    host.advance_time(20 * DAY)
    second_seq = host.add_event()
    host.advance_time(11 * DAY)
    assert host.list_seqs() == [second_seq]
    assert not caplog.text


@pytest.mark.parametrize("timestamp", [1.0, START_TIME - 40 * DAY, START_TIME + 400 * DAY])
def test_the_clock_of_a_worker_does_not_affect_expiry(host, timestamp):
    host.start_daemon()
    assert_aged_from_now(host, host.add_event(timestamp))


def test_after_downtime_expiry_logs_and_waits_an_hour_across_restarts(host, caplog):
    host.start_daemon()
    seq = host.add_event()
    host.start_daemon(downtime_seconds=40 * DAY)
    assert "40 days later" in caplog.text
    assert "40 days later" in host.expiry.problem
    host.advance_time(40 * MINUTE)
    host.start_daemon(downtime_seconds=30 * MINUTE)
    host.advance_time(19 * MINUTE)
    assert host.list_seqs() == [seq]
    host.advance_time(2 * MINUTE)
    assert (host.list_seqs(), host.expiry.problem) == ([], None)


def test_a_clock_that_is_corrected_within_the_hour_loses_nothing(host):
    host.start_daemon()
    first_seq = host.add_event()
    host.start_daemon(offset_seconds=40 * DAY)
    second_seq = host.add_event()
    host.advance_time(50 * MINUTE)
    host.offset_seconds = 0
    host.advance_time(MINUTE)
    assert host.expiry.problem is None
    third_seq = host.add_event()
    host.advance_time(29 * DAY)
    assert host.list_seqs() == [first_seq, second_seq, third_seq]
    host.advance_time(2 * DAY)
    assert host.list_seqs() == []


@pytest.mark.parametrize("offset_seconds", [-40 * DAY, 1000 - START_TIME], ids=["40 days", "1970"])
@pytest.mark.parametrize("correction", ["while running", "restart", "reboot"])
def test_events_of_a_clock_that_was_behind_are_aged_from_its_correction(
    host, offset_seconds, correction
):
    host.start_daemon()
    earlier_seq = host.add_event()
    host.start_daemon(downtime_seconds=10 * DAY, offset_seconds=offset_seconds)
    behind_seq = host.add_event()
    host.start_daemon(downtime_seconds=DAY)
    if correction == "while running":
        host.offset_seconds = 0
        host.advance_time(MINUTE)
    else:
        host.start_daemon(offset_seconds=0, is_reboot=correction == "reboot")
    host.advance_time(18 * DAY)
    assert host.list_seqs() == [earlier_seq, behind_seq]
    host.advance_time(11.9 * DAY)
    assert host.list_seqs() == [behind_seq]
    host.advance_time(0.2 * DAY)
    assert host.list_seqs() == []


@pytest.mark.parametrize(
    ("offset_seconds", "is_reboot"), [(-40 * DAY, False), (1000 - START_TIME, True)]
)
def test_a_journal_that_began_under_a_clock_that_was_behind(host, offset_seconds, is_reboot):
    host.start_daemon(offset_seconds=offset_seconds)
    seq = host.add_event()
    host.start_daemon(offset_seconds=0, is_reboot=is_reboot)
    assert_aged_from_now(host, seq)


def test_a_daemon_that_runs_ten_minutes_a_day_still_expires_events(host):
    host.start_daemon()
    host.add_event()
    for _ in range(38):
        host.start_daemon(downtime_seconds=DAY)
        host.advance_time(10 * MINUTE)
    assert host.list_seqs() == []


def test_a_version_1_journal_is_aged_by_its_plausible_timestamps(host, state_directory):
    ages_days = [-400, 35, 31, 10, 50, 1]  # the first is in the future, and the fifth was behind
    write_version_1_journal(
        state_directory,
        [make_camera_up_events(1, time=START_TIME - age_days * DAY)[0] for age_days in ages_days],
    )
    host.start_daemon()
    host.advance_time(2 * HOUR)
    assert host.list_seqs() == [4, 5, 6]
    host.advance_time(21 * DAY)
    assert host.list_seqs() == [5, 6]


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(-500, 500), st.booleans()), max_size=10))
def test_no_sequence_of_jumps_within_an_hour_advances_the_trusted_time(steps):
    state = ClockState(ClockReading(START_TIME, 0.0, "first"), START_TIME, 0)
    total_running_seconds = 0
    for running_seconds, offset_days, is_new_boot in steps:
        total_running_seconds += running_seconds
        boot_id = state.reading.boot_id + "+" * is_new_boot
        reading = ClockReading(
            START_TIME + total_running_seconds + offset_days * DAY, total_running_seconds, boot_id
        )
        state = advance_clock(state, reading, running_seconds, 0, 0).state
        assert state.trusted_time <= START_TIME + total_running_seconds
