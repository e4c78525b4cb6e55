"""Builds galleries from LFW, and runs and measures the real commands as subprocesses."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import get_or_build_cached
from streamrec.daemon.control_client import ControlClient
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.enrolment.person import enrol_person
from streamrec.errors import StreamrecError
from streamrec.registry import Plugins
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import NewSample, NewSet
from streamrec.wire import Subscriber
from streamrec.wire.address import get_local_address
from streamrec.wire.events import Event
from tests.support import run_cli, start_cli, wait_until

LFW_PERSON_COUNT = 500
MAX_PHOTOS_PER_PERSON = 5


def build_lfw_gallery(data_directory: Path, plugins: Plugins) -> Path:
    """Return a cached state directory in which LFW_PERSON_COUNT people are enrolled."""

    def enrol_people(state_directory: Path) -> None:
        with Gallery(state_directory) as gallery:
            for group in ("many", "few", "single"):
                for person_directory in sorted((data_directory / "lfw" / group).iterdir()):
                    if gallery.count_people() < LFW_PERSON_COUNT:
                        photos = sorted(person_directory.iterdir())[:MAX_PHOTOS_PER_PERSON]
                        with suppress(StreamrecError):
                            enrol_person(gallery, plugins, person_directory.name, photos)

    return get_or_build_cached(f"gallery-{LFW_PERSON_COUNT}-{plugins.cache_key}", enrol_people)


def build_large_gallery(source_directory: Path, plugins: Plugins, person_count: int) -> Path:
    """Return a cached state directory of people made by permuting the source's feature columns."""

    def add_people(state_directory: Path) -> None:
        random = np.random.default_rng(0)
        with Gallery(source_directory) as source, Gallery(state_directory) as gallery:
            sets = load_snapshot(source, plugins)
            crop = source.get_crop(source.list_samples(sets[0].person_id)[0].id)
            for person_index in range(person_count):
                rows = random.permutation(sets[person_index % len(sets)].samples, axis=1)
                samples = tuple(NewSample(crop, row, str(index)) for index, row in enumerate(rows))
                gallery.add_samples(
                    f"Person {person_index}", [NewSet("photos", samples)], plugins.cache_key
                )

    return get_or_build_cached(f"gallery-{person_count}-{plugins.cache_key}", add_people)


@contextmanager
def _create_environment(gallery_directory: Path) -> Iterator[dict[str, Path]]:
    """Yield the variables for a temporary state directory with the gallery and an empty config."""
    with tempfile.TemporaryDirectory() as directory:
        state_directory = Path(directory)
        shutil.copy(gallery_directory / Gallery.file_name, state_directory)
        config_file = state_directory / "config.toml"
        config_file.touch()
        yield {"STREAMREC_STATE_DIR": state_directory, "STREAMREC_CONFIG": config_file}


def run_identify(gallery_directory: Path, video: Path) -> tuple[float, list[dict[str, object]]]:
    """Return the CPU seconds and the events of `streamrec identify`."""

    def get_child_cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with _create_environment(gallery_directory) as environment:
        start_cpu_seconds = get_child_cpu_seconds()
        result = run_cli("identify", "--json", video, env=environment, timeout=None)
    cpu_seconds = get_child_cpu_seconds() - start_cpu_seconds
    return cpu_seconds, [json.loads(line) for line in result.stdout.splitlines()]


class DaemonMonitor:
    """Measures a running `streamrec run`, and records when each event reaches a subscriber."""

    def __init__(self, process: psutil.Process, state_directory: Path) -> None:
        self.received_events: list[tuple[float, Event]] = []
        """Each with its Unix time of arrival."""
        self.start_up_seconds = 0.0
        """From the launch until every camera was up."""
        self.control = ControlClient(state_directory)
        self._process = process
        self._state_directory = state_directory

    def get_cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self._list_processes())

    def get_resident_megabytes(self) -> float:
        """Sum over all processes, so a shared library counts once for each."""
        return sum(process.memory_info().rss for process in self._list_processes()) / 1e6

    def count_events(self, event_type: str) -> int:
        return sum(event.type == event_type for _, event in self.received_events)

    def record_events(self, stop_event: threading.Event) -> None:
        with Subscriber(str(get_local_address(self._state_directory)), after=0) as subscriber:
            while not stop_event.is_set():
                if event := subscriber.receive(0.2):
                    self.received_events.append((time.time(), event))

    def _list_processes(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def run_daemon(
    gallery_directory: Path, urls: Sequence[str], *, use_one_core: bool
) -> Iterator[DaemonMonitor]:
    """Start a daemon with one camera for each of `urls`, and yield once all are up."""
    cores = sorted(os.sched_getaffinity(0))[-1 if use_one_core else 0 :]
    with _create_environment(gallery_directory) as environment:
        environment["STREAMREC_CONFIG"].write_text(
            "".join(
                f"[cameras.c{index}]\nurl = {json.dumps(url)}\n" for index, url in enumerate(urls)
            )
        )
        start_time, stop_event = time.monotonic(), threading.Event()
        process = start_cli("run", env=environment, stderr=subprocess.DEVNULL)
        os.sched_setaffinity(process.pid, cores)
        monitor = DaemonMonitor(psutil.Process(process.pid), environment["STREAMREC_STATE_DIR"])
        subscriber_thread = threading.Thread(target=monitor.record_events, args=(stop_event,))
        subscriber_thread.start()
        try:
            wait_until(lambda: monitor.count_events("camera_up") >= len(urls))
            monitor.start_up_seconds = time.monotonic() - start_time
            yield monitor
        finally:
            stop_event.set()
            subscriber_thread.join()
            process.terminate()
            process.wait()
