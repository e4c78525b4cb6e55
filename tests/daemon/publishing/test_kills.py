import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial

import pytest
import zmq

from streamrec.store.event_filter import EventFilter
from streamrec.wire import Subscriber, codec
from streamrec.wire.sockets import receive_pending_messages
from tests.support import start_cli, wait_until
from tests.support.publishing import PublisherThread, connect_raw_socket, receive_events

KILL_COUNT = 50


@pytest.fixture
def fork_server(tmp_path, address, pytestconfig):
    config_path = tmp_path / "config.toml"
    config_path.write_text(
        f"preset = 'paper'\ndecision.threshold = 1\npublish.bind = '{address}'\n"
        f"cameras.door.url = '{tmp_path}'"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "tests.daemon.fork_server", config_path],
        env=os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as process:
        yield process


def test_subscribers_match_the_journal_through_fifty_kills(fork_server, journal, address, tmp_path):
    rng, output_path = random.Random(4), tmp_path / "watch.jsonl"
    received_events, raw_messages = [], []
    with ExitStack() as stack:
        subscriber = stack.enter_context(Subscriber(address, after=0))
        raw_socket = stack.enter_context(
            connect_raw_socket(zmq.SUB, address, reconnect_ivl=5, rcvhwm=0)
        )
        raw_socket.subscribe("track_")
        watch_arguments = "watch", "--json", "--after", 0, "--address", address
        watcher = stack.enter_context(
            start_cli(*watch_arguments, stdout=stack.enter_context(output_path.open("w")))
        )
        stack.callback(watcher.kill)

        def receive_for(seconds):
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                received_events.extend(filter(None, [subscriber.receive(0.005)]))
            raw_messages.extend(
                map(codec.decode_message, receive_pending_messages(raw_socket, 10**6))
            )

        def has_events_after(seq):
            return journal.get_metadata().newest_seq > seq

        for run_index in range(KILL_COUNT):
            if run_index in (15, 40):
                watcher.send_signal(signal.SIGSTOP if run_index == 15 else signal.SIGCONT)
            if run_index == 30:
                late_subscriber = stack.enter_context(Subscriber(address, after=0))
            # The margin exceeds the number of tracks that the previous run left open.
            min_seq = journal.get_metadata().newest_seq + 20
            fork_server.stdin.write(b"start\n")
            if run_index % 5:  # every fifth daemon is killed during startup
                wait_until(partial(has_events_after, min_seq), description="events")
            receive_for(rng.uniform(0, 0.15))
            fork_server.stdin.write(b"kill\n")
            assert int(fork_server.stdout.readline()) == -signal.SIGKILL

        journalled_events = journal.query_events(EventFilter(), 10**6)
        with PublisherThread(publish={"bind": address}):
            assert (
                received_events
                + receive_events(subscriber, len(journalled_events) - len(received_events))
                == journalled_events
            )
            assert receive_events(late_subscriber, len(journalled_events)) == journalled_events
            wait_until(
                lambda: output_path.read_text().count("\n") >= len(journalled_events),
                description="the suspended watcher",
            )

    assert [event.seq for event in journalled_events] == list(range(1, len(journalled_events) + 1))
    assert [
        codec.from_map(json.loads(line)) for line in output_path.read_text().splitlines()
    ] == journalled_events
    assert raw_messages
    assert all(
        codec.from_map(message) == journalled_events[message["seq"] - 1] for message in raw_messages
    )
    open_track_ids = {event.track for event in journal.list_open_tracks()}
    event_counts = Counter(
        event.track for event in journalled_events if event.track not in open_track_ids
    )
    assert set(event_counts.values()) == {2}, "each track starts once and ends once"
