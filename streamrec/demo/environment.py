"""Creates the demo's gallery, video and config in one directory, and runs the daemon on them."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamrec.config import Config
from streamrec.config.presets import Preset
from streamrec.demo import orl, scenario
from streamrec.demo.synthetic_video import render_video
from streamrec.enrolment.person import enrol_person
from streamrec.errors import StreamrecError
from streamrec.registry import load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery
from streamrec.wire import Event, Subscriber
from streamrec.wire.address import get_local_address

CAMERA_NAME = "hallway"
VIDEO_FILE_NAME = "hallway.mp4"
DOWNLOAD_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.2


def try_fetch_neural_models() -> bool:
    """Return whether the models are cached, or download within DOWNLOAD_TIMEOUT_SECONDS."""
    plugins = load_plugins(resolve_plugin_specs(Config(preset="neural")))
    success_event = threading.Event()

    def fetch_models() -> None:
        with suppress(StreamrecError, OSError):
            plugins.fetch_models()
            success_event.set()

    # A daemon thread, because an unreachable network can block the download for minutes.
    thread = threading.Thread(target=fetch_models, daemon=True)
    thread.start()
    thread.join(DOWNLOAD_TIMEOUT_SECONDS)
    return success_event.is_set()


class DemoEnvironment:
    def __init__(self, directory: Path, preset: Preset) -> None:
        self._directory = directory
        self._preset = preset
        self._state_directory = directory / "state"
        self._config_lines = [
            f'preset = "{preset}"',
            f'cameras.{CAMERA_NAME}.url = "{VIDEO_FILE_NAME}"',
        ]

    def enrol_subjects(self) -> None:
        plugins = load_plugins(resolve_plugin_specs(Config(preset=self._preset)))
        with Gallery(self._state_directory) as gallery:
            for subject_id in scenario.ENROLLED_SUBJECT_IDS:
                photo_paths = orl.save_photos(
                    self._directory / str(subject_id), subject_id, scenario.ENROLMENT_PHOTO_NUMBERS
                )
                name = scenario.format_subject_name(subject_id)
                enrol_person(gallery, plugins, name, photo_paths)

    def create_video(self) -> None:
        path = self._directory / VIDEO_FILE_NAME
        render_video(path, scenario.PEOPLE, scenario.DURATION_SECONDS, scenario.VIDEO_SIZE)

    def enable_console(self, bind_address: str, token: str) -> None:
        """Add the console to the config, and loop the video."""
        self._config_lines += [
            f"cameras.{CAMERA_NAME}.loop = true",
            f'console = {{ bind = "{bind_address}", token = "{token}" }}',
        ]

    @contextmanager
    def run_daemon(self) -> Iterator[Iterator[Event]]:
        """Start `streamrec run`, and yield an iterator of its events that ends when it exits."""
        config_path, log_path = self._directory / "config.toml", self._directory / "daemon.log"
        config_path.write_text("\n".join(self._config_lines))
        command = [sys.executable, "-P", "-m", "streamrec", "run", "--config", str(config_path)]
        environment = os.environ | {"STREAMREC_STATE_DIR": str(self._state_directory)}
        with (
            Subscriber(str(get_local_address(self._state_directory)), after=0) as subscriber,
            log_path.open("w") as log_file,
            subprocess.Popen(command, env=environment, stdout=log_file, stderr=log_file) as daemon,
        ):
            try:
                yield _receive_events(subscriber, daemon, log_path)
            finally:
                daemon.terminate()
                daemon.wait()  # Popen.__exit__ does not wait after a KeyboardInterrupt


def _receive_events(
    subscriber: Subscriber, daemon: subprocess.Popen[bytes], log_path: Path
) -> Iterator[Event]:
    while (event := subscriber.receive(POLL_INTERVAL_SECONDS)) or daemon.poll() is None:
        if event:
            yield event
    if daemon.returncode:
        last_line = log_path.read_text(errors="replace").strip().rpartition("\n")[2]
        raise StreamrecError(
            f"The demo's daemon exited with status {daemon.returncode}. {last_line}"
        )
