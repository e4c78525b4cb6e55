"""A real daemon in a subprocess."""

import json
import signal
import subprocess
import threading
from contextlib import suppress

from streamrec import paths
from streamrec.daemon.control_client import ControlClient
from streamrec.daemon.status import CameraStatus, DaemonStatus
from streamrec.errors import StreamrecError
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal
from streamrec.wire.address import get_local_address
from tests.support.commands import start_cli
from tests.support.waiting import wait_until


class Daemon:
    """`streamrec run ARGS` on the test's state directory, as a context manager.

    `config` holds the config's sections, as in {"cameras": {"door": {"url": url}}}. On entry the
    daemon's sockets are bound; its cameras may not be up yet. It can be started again.
    """

    def __init__(self, config=None, *args, env=None) -> None:
        self.state_directory = paths.get_state_directory()
        self.address = str(get_local_address(self.state_directory))
        self.control = ControlClient(self.state_directory)
        self.config_file = self.state_directory.parent / "daemon.toml"
        self.process = None
        self._args, self._env = args, env
        self._log_lines = []
        self.write_config(config or {})

    def __enter__(self) -> Daemon:
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *exception):
        self.kill()
        print(self.log)  # pytest shows it if the test fails

    @property
    def log(self):
        return "".join(self._log_lines)

    def write_config(self, config):
        self.config_file.write_text(
            "".join(f"{_format_toml(key)} = {_format_toml(item)}\n" for key, item in config.items())
        )

    def start(self, wait=True) -> Daemon:
        command = ["run", "--config", self.config_file, *self._args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = start_cli(*command, env=self._env, **pipes)
        self._log_reader = threading.Thread(
            target=self._read_log, args=[self.process.stdout], daemon=True
        )
        self._log_reader.start()
        if wait:
            wait_until(self._is_responding, description="the daemon to start")
        return self

    def reload_config(self, config):
        self.write_config(config)
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        self.process.kill()
        self.wait()

    def wait(self, timeout=120):
        """Wait for the daemon and all its children to exit, and return the exit status."""
        exit_status = self.process.wait(timeout)
        self._log_reader.join(timeout)
        assert not self._log_reader.is_alive(), "a child has outlived the daemon"
        return exit_status

    def get_status(self) -> DaemonStatus:
        return self.control.get_status()

    def get_camera_status(self, name) -> CameraStatus:
        return next(camera for camera in self.get_status().cameras if camera.name == name)

    def wait_for_worker_pid(self, camera):
        def find_pid():
            return next(
                (
                    worker.pid
                    for worker in self.get_status().workers
                    if camera in worker.camera_names
                ),
                None,
            )

        return wait_until(find_pid, description=f"a worker for {camera}")

    def list_events(self, event_type=None, after=0, **fields):
        """Return the journalled events of `event_type` after seq `after` that match `fields`."""
        with Journal(self.state_directory) as journal:
            events = journal.query_events(EventFilter(after_seq=after), 10**6)
        return [
            event
            for event in events
            if event_type in (None, event.type)
            and all(getattr(event, key, None) == value for key, value in fields.items())
        ]

    def get_newest_seq(self):
        with Journal(self.state_directory) as journal:
            return journal.get_metadata().newest_seq

    def wait_for_event(self, event_type, after=0, **fields):
        """Wait until `list_events` has a result, and return its first event."""
        return wait_until(
            lambda: self.list_events(event_type, after, **fields),
            description=f"{event_type} {fields}",
        )[0]

    def _is_responding(self):
        assert self.process.poll() is None, f"The daemon exited.\n{self.log}"
        with suppress(StreamrecError):
            return self.get_status().pid == self.process.pid

    def _read_log(self, stream):
        with stream:
            for line in stream:
                self._log_lines.append(line)


def _format_toml(value):
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(
                f"{_format_toml(key)} = {_format_toml(item)}" for key, item in value.items()
            )
            + "}"
        )
    return json.dumps(value, ensure_ascii=False, default=str)
