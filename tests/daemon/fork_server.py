"""Starts and kills `streamrec run` repeatedly: lines on stdin alternate between the two.

Each daemon is forked with its imports done. Its worker is `generate_events`, which needs no model
and keeps the journal so busy that most kills interrupt a write.
"""

import io
import os
import pickle
import secrets
import signal
import sys
import time
from pathlib import Path

from streamrec.daemon import messages
from streamrec.wire import TrackEnded, TrackStarted


class Placeholder:
    def __init__(self, *arguments):
        pass


class MessageUnpickler(pickle.Unpickler):
    """Skips the classes of settings and plugins, whose imports would dominate the start time."""

    def find_class(self, module, name):
        return getattr(messages, name) if module == messages.__name__ else Placeholder


def generate_events(channel):
    message = None
    while not isinstance(message, messages.SetAssignments):
        message = MessageUnpickler(io.BytesIO(channel.recv_bytes())).load()
    [assignment] = message.assignments
    fields = {"camera": assignment.camera_name, "box": (1, 2, 30, 40)}
    while True:
        tracks = [fields | {"track": secrets.token_hex(6), "time": time.time()} for _ in range(3)]
        start_events = [TrackStarted(**track) for track in tracks]
        channel.send(messages.EventBatch(assignment.id, start_events))
        time.sleep(0.001)
        end_events = [TrackEnded(**track, outcome="unclear") for track in tracks]
        channel.send(messages.EventBatch(assignment.id, end_events))


def serve_commands(config_path):
    import streamrec.cli.commands.run  # noqa: F401
    from streamrec.cli.main import main
    from streamrec.config import load_config
    from streamrec.daemon import supervisor, worker_manager

    supervisor.ResolvedConfig.from_config(load_config(config_path))
    worker_manager.WORKER_PROGRAM = "tests.daemon.fork_server:generate_events"
    while sys.stdin.readline():
        if not (daemon_pid := os.fork()):
            main(["run", "--config", str(config_path)])
        sys.stdin.readline()
        os.kill(daemon_pid, signal.SIGKILL)
        print(os.waitstatus_to_exitcode(os.waitpid(daemon_pid, 0)[1]), flush=True)


if __name__ == "__main__":
    serve_commands(Path(sys.argv[1]))
