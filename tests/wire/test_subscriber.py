import asyncio
import shutil
import subprocess
import sys
import time

import pytest

from streamrec.daemon.publishing import sockets
from streamrec.store.journal import Journal
from streamrec.store.retention import delete_events
from streamrec.wire import (
    AsyncSubscriber,
    CameraDown,
    Expired,
    Forgotten,
    Heartbeat,
    Reset,
    StreamrecError,
    Subscriber,
)
from tests.support.publishing import (
    PublisherThread,
    make_camera_up_events,
    make_visit_events,
    receive_events,
)


def test_default_start_is_the_creation_time(publisher):
    publisher.publish(*make_camera_up_events(2))
    with Subscriber() as subscriber:
        published = publisher.publish(*make_visit_events("NAME", 1))
        assert receive_events(subscriber, 3) == published
        assert subscriber.receive(0.05) is None


def test_subscriber_starts_before_the_daemon_and_survives_restarts(address):
    publisher = PublisherThread(publish={"bind": address})
    with Subscriber(address) as subscriber:
        for _ in range(3):
            with publisher:
                assert publisher.publish(*make_camera_up_events(2)) == receive_events(subscriber, 2)


def test_late_subscriber_replays_many_pages_during_publishing(publisher, address):
    published = publisher.publish(*make_camera_up_events(1700))
    with Subscriber(address, after=0) as subscriber:
        received = receive_events(subscriber, 1)
        published += publisher.publish(*make_camera_up_events(10))
        assert received + receive_events(subscriber, 1709) == published
        assert subscriber.caught_up


def test_stalled_subscriber_blocks_no_other_and_recovers_every_event(monkeypatch):
    monkeypatch.setattr(sockets, "MAX_QUEUED_EVENTS", 50)
    with PublisherThread() as publisher, Subscriber() as stalled, Subscriber() as active:
        published = publisher.publish(*make_camera_up_events(1))
        received = receive_events(stalled, 1)
        assert receive_events(active, 1) == published
        for _ in range(10):  # 3,000 events overflow the stalled subscriber's queues
            batch = publisher.publish(
                *[CameraDown(camera="a", time=time.time(), reason="x" * 999)] * 300
            )
            assert receive_events(active, 300) == batch
            published += batch
        assert received + receive_events(stalled, 3000) == published


def test_filters_select_camera_and_type_and_pass_events_without_a_camera(publisher, journal):
    publisher.publish(
        *make_visit_events("A", 1, camera="a/b"),
        *make_visit_events("B", 2, camera="a"),
        *make_camera_up_events(1, "a"),
    )
    journal.mark_forgotten(1)
    with Subscriber(cameras="a", types=["identified", "forgotten"], after=0) as subscriber:
        identified, forgotten = receive_events(subscriber, 2)
        assert (identified.name, type(forgotten), subscriber.cursor.seq) == ("B", Forgotten, 8)


def test_heartbeats_are_delivered_on_request(publisher):
    with Subscriber(types=["heartbeat"]) as subscriber:
        assert not subscriber.connected
        assert isinstance(next(subscriber), Heartbeat)
        assert subscriber.connected


def test_cursor_file_resumes_and_repeats_only_the_event_that_failed(publisher, tmp_path):
    cursor_file = tmp_path / "cursor"
    with Subscriber(cursor_file=cursor_file) as subscriber:
        published = publisher.publish(*make_camera_up_events(5))
        assert receive_events(subscriber, 2) == published[:2]
    with (
        pytest.raises(ZeroDivisionError),
        Subscriber(cursor_file=cursor_file, after=0) as subscriber,
    ):
        _ = receive_events(subscriber, 2)[1].seq / 0
    with Subscriber(cursor_file=cursor_file) as subscriber:
        assert receive_events(subscriber, 2) == published[3:]


def test_cursor_text_resumes(publisher):
    published = publisher.publish(*make_camera_up_events(3))
    with Subscriber(after=0) as first:
        receive_events(first, 1)
    with Subscriber(after=str(first.cursor)) as second:
        assert receive_events(second, 2) == published[1:]


def test_invalid_cursor_file_is_not_overwritten(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    with pytest.raises(StreamrecError, match="other than a cursor"):
        Subscriber(cursor_file=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes"


def test_expired_events_are_reported(journal, caplog):
    retained_events = journal.append_events(make_camera_up_events(4))[3:]
    delete_events(journal, through_seq=3)
    with (
        PublisherThread(),
        Subscriber(after=1) as unfiltered,
        Subscriber(after=1, types="camera_up") as filtered,
    ):
        notice, event = receive_events(unfiltered, 2)
        assert (type(notice), notice.first, notice.seq, [event]) == (Expired, 2, 3, retained_events)
        assert receive_events(filtered, 1) == retained_events
    assert "Events 2 to 3 expired" in caplog.text


@pytest.mark.parametrize("replaced_newest_seq", [0, 5])
def test_restore_gives_a_reset_and_then_only_new_events(
    state_directory, tmp_path, replaced_newest_seq
):
    publisher = PublisherThread()
    with Subscriber(after=0) as subscriber:
        with publisher:
            publisher.publish(*make_camera_up_events(2))
        shutil.copy(state_directory / Journal.file_name, tmp_path)
        with publisher:
            publisher.publish(*make_camera_up_events(3))
            receive_events(subscriber, 5)
        shutil.copy(tmp_path / Journal.file_name, state_directory)
        with Journal(state_directory) as restored:
            restored.renew_id(replaced_newest_seq)
        with publisher:
            published = publisher.publish(*make_camera_up_events(6, "yard"))
            notice, *events = receive_events(subscriber, 7)
    assert isinstance(notice, Reset)
    assert events == published


def test_async_subscriber_replays_streams_and_survives_cancellation(publisher):
    published = publisher.publish(*make_camera_up_events(600))

    async def collect_events():
        async with AsyncSubscriber(after=0) as subscriber:
            received = [await anext(subscriber) for _ in range(600)]
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(subscriber), 0.05)
            loop = asyncio.get_running_loop()
            loop.call_later(
                0.05, lambda: published.extend(publisher.publish(*make_camera_up_events(1)))
            )
            async for event in subscriber:
                received.append(event)
                break
        return received

    assert asyncio.run(collect_events()) == published


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ({"types": ["identifed"]}, "Did you mean 'identified'"),
        ({"address": "udp://host:1"}, "not an address"),
        ({"address": "tcp://*:5556"}, "Cannot connect"),
        ({"after": -1}, "neither a cursor nor a seq"),
        ({"key": "missing.key"}, "Cannot read the key"),
        ({"key": __file__}, "not a key file"),
    ],
)
def test_invalid_argument_is_reported(arguments, expected_error):
    with pytest.raises(StreamrecError, match=expected_error):
        Subscriber(**arguments)


def test_import_loads_no_numpy_opencv_or_pydantic():
    code = "import sys; from streamrec.wire import *; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "zmq" in module_names
    assert not {"numpy", "cv2", "pydantic"} & set(module_names)
