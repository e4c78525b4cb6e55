"""A real journal and publisher on a thread, and factories of events to publish."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

import pytest
import zmq

from streamrec.config import Config
from streamrec.daemon.publishing.publisher import Publisher
from streamrec.store.journal import Journal
from streamrec.wire import CameraUp, Identified, TrackEnded, TrackStarted
from tests.support.waiting import find_free_port

TIMEOUT_SECONDS = 60


class PublisherThread:
    """`sections` are the config's. It can be started again after `stop`."""

    def __init__(self, **sections):
        self.config = Config(**sections)
        self._thread = None

    def __enter__(self) -> PublisherThread:
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        started = Future()
        thread = threading.Thread(target=asyncio.run, args=[self._run_publisher(started)])
        thread.start()
        started.result()
        self._thread = thread

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stop_requested.set)
            self._thread.join()
            self._thread = None

    def publish(self, *events):
        async def publish_events():
            return self._publisher.publish_events(events)

        return asyncio.run_coroutine_threadsafe(publish_events(), self._loop).result()

    async def _run_publisher(self, started):
        self._loop, self._stop_requested = asyncio.get_running_loop(), asyncio.Event()
        async with asyncio.TaskGroup() as task_group:
            try:
                with (
                    Journal(self.config.state_directory) as journal,
                    Publisher(self.config, journal, task_group) as self._publisher,
                ):
                    started.set_result(None)
                    await self._stop_requested.wait()
            except Exception as error:
                started.set_exception(error)


@pytest.fixture
def address():
    return f"tcp://127.0.0.1:{find_free_port()}"


@pytest.fixture
def publisher(address):
    with PublisherThread(publish={"bind": address}) as publisher:
        yield publisher


def make_track_event(event_class, track="t1", camera="door", **fields):
    fields = {"time": time.time()} | fields
    return event_class(camera=camera, track=track, box=(1, 2, 30, 40), **fields)


def make_identified_event(name, person, **fields):
    evidence = {"distance": 0.5, "threshold": 0.75, "samples": 4}
    return make_track_event(Identified, name=name, person=person, **evidence | fields)


def make_visit_events(name, person, **fields):
    return [
        make_track_event(TrackStarted, **fields),
        make_identified_event(name, person, **fields),
        make_track_event(TrackEnded, outcome="identified", name=name, person=person, **fields),
    ]


def make_camera_up_events(event_count, camera="door", **fields):
    return [CameraUp(camera=camera, **{"time": time.time()} | fields) for _ in range(event_count)]


def receive_events(subscriber, event_count):
    events = []
    while len(events) < event_count:
        event = subscriber.receive(TIMEOUT_SECONDS)
        assert event, f"received only {len(events)} of {event_count} events"
        events.append(event)
    return events


@contextmanager
def connect_raw_socket(socket_type, address, **options):
    """A plain ZeroMQ socket, as a client in another language would have."""
    with zmq.Context() as context, context.socket(socket_type) as socket:
        socket.linger = 0
        socket.rcvtimeo = TIMEOUT_SECONDS * 1000
        for option, value in options.items():
            setattr(socket, option, value)
        socket.connect(address)
        yield socket
