"""The protocol without sockets, under simulated message loss and delay."""

from unittest.mock import ANY

from hypothesis import given
from hypothesis import strategies as st

from streamrec.wire import CameraUp, Cursor, Expired, Heartbeat, to_map
from streamrec.wire.sequencer import REPLAY_TIMEOUT_SECONDS, Sequencer

ACTIONS = ["send", "send", "drop", "heartbeat", "request", "reply", "drop reply", "expire"]
PAGE_SIZE = 3


def make_event_message(seq):
    return to_map(CameraUp(camera="door", time=1.0, seq=seq))


def make_heartbeat_message(seq, journal_id="j"):
    return to_map(Heartbeat(time=1.0, seq=seq, journal=journal_id, origin=0))


def list_delivered_events(sequencer):
    events = [delivery.event for delivery in sequencer.deliveries]
    return [event for event in events if event and not isinstance(event, Heartbeat)]


def list_types_and_seqs(sequencer):
    return [(event.type, event.seq) for event in list_delivered_events(sequencer)]


@given(st.lists(st.sampled_from(ACTIONS), max_size=80))
def test_every_seq_is_delivered_or_reported_expired_once_and_in_order(actions):
    sequencer = Sequencer(Cursor("", 0), 0.0)
    stored_seqs, expired_seqs, pending_pages, newest_seq = [], set(), [], 0
    recovery_actions = ["heartbeat", *["request", "reply", "reply"] * len(actions)]
    for index, action in enumerate(actions + recovery_actions):
        now = index * REPLAY_TIMEOUT_SECONDS
        if action in ("send", "drop"):
            newest_seq += 1
            stored_seqs.append(newest_seq)
        if action == "send":
            sequencer.handle_live_message(make_event_message(newest_seq))
        elif action == "heartbeat":
            sequencer.handle_live_message(make_heartbeat_message(newest_seq))
        elif action == "expire" and stored_seqs:
            expired_seqs.add(stored_seqs.pop(index % len(stored_seqs)))
        elif action == "request" and (request := sequencer.poll_replay_request(now)):
            seqs = [seq for seq in stored_seqs if seq > request["after"]][:PAGE_SIZE]
            last_seq = seqs[-1] if len(seqs) == PAGE_SIZE else newest_seq
            page = {"journal": "j", "through": last_seq, "events": map(make_event_message, seqs)}
            pending_pages.append(request | page)
        elif action == "reply" and pending_pages:
            sequencer.handle_replay_page(pending_pages.pop(0))
        elif action == "drop reply" and pending_pages:
            pending_pages.pop(0)

    covered_seqs = []
    for event in list_delivered_events(sequencer):
        seqs = range(getattr(event, "first", event.seq), event.seq + 1)
        assert not isinstance(event, Expired) or expired_seqs.issuperset(seqs)
        covered_seqs += seqs
    assert covered_seqs == list(range(1, newest_seq + 1))


def test_live_events_are_delivered_if_replay_is_unreachable():
    sequencer = Sequencer(None, 0.0)
    sequencer.handle_live_message(make_heartbeat_message(40))
    sequencer.handle_live_message(make_event_message(41))
    assert sequencer.poll_replay_request(0.5) == {"v": 1, "last_seconds": 0.5, "since": ANY}
    assert sequencer.poll_replay_request(0.5 + REPLAY_TIMEOUT_SECONDS) is None
    assert list_types_and_seqs(sequencer) == [("camera_up", 41)]


def test_next_seq_is_buffered_until_the_journal_id_is_known():
    sequencer = Sequencer(Cursor("old", 5), 0.0)
    sequencer.handle_live_message(make_event_message(6))
    sequencer.handle_live_message(make_heartbeat_message(6, "new"))
    assert list_types_and_seqs(sequencer) == [("reset", 0)]
    assert sequencer.poll_replay_request(0.0) == {"v": 1, "after": 0}


def test_lower_seq_under_the_same_journal_id_resets_the_cursor():
    sequencer = Sequencer(Cursor("j", 50), 0.0)
    sequencer.handle_live_message(make_heartbeat_message(20))
    sequencer.handle_live_message(make_event_message(21))
    assert list_types_and_seqs(sequencer) == [("reset", 20), ("camera_up", 21)]
