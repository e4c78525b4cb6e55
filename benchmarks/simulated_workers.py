"""The `streamrec` command, with workers that open no camera and send events at full speed."""

import os
import time
from collections.abc import Iterator

from streamrec.daemon import messages
from streamrec.wire.events import CameraUp, Event, Identified, TrackEnded, TrackStarted

TRACKS_PER_CAMERA = 40
EVENTS_PER_CAMERA = 1 + 3 * TRACKS_PER_CAMERA


def run_worker(channel: messages.Channel) -> None:
    """Send one message per event, as real cameras do."""
    while not isinstance(message := channel.recv(), messages.SetAssignments):
        pass
    event_streams = {
        assignment.id: _generate_events(assignment.camera_name)
        for assignment in message.assignments
    }
    for _ in range(EVENTS_PER_CAMERA):
        channel.send(messages.WorkerHealth({}, 0.0, os.getpid()))
        for assignment_id, events in event_streams.items():
            channel.send(messages.EventBatch(assignment_id, [next(events)]))
    while True:
        channel.send(messages.WorkerHealth({}, 0.0, os.getpid()))
        time.sleep(1)


def _generate_events(camera: str) -> Iterator[Event]:
    yield CameraUp(camera=camera, time=time.time())
    for person_id in range(TRACKS_PER_CAMERA):
        track = {"camera": camera, "track": os.urandom(6).hex(), "box": (10, 20, 80, 100)}
        identity = {"name": f"Person {person_id}", "person": person_id}
        yield TrackStarted(time=time.time(), **track)
        yield Identified(
            time=time.time(), distance=0.5, threshold=0.9, samples=3, **track, **identity
        )
        yield TrackEnded(time=time.time(), outcome="identified", **track, **identity)


if __name__ == "__main__":
    from streamrec.cli.main import main
    from streamrec.daemon import worker_manager

    worker_manager.WORKER_PROGRAM = "benchmarks.simulated_workers:run_worker"
    main()
