"""Runs eight busy RTSP cameras that disconnect repeatedly, and checks the daemon for leaks."""

import argparse
import itertools
import time
from collections import Counter
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import psutil

from benchmarks.common import print_progress, print_table
from benchmarks.service import create_environment
from tests.support import SyntheticPerson, orl, render_video, run_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.rtsp import RtspServer

CAMERA_NAMES = [f"camera{index}" for index in range(8)]
ENROLLED_SUBJECT_IDS = orl.SUBJECT_IDS[::2]
VISIT_SECONDS, VISIT_INTERVAL_SECONDS = 1.8, 5.0
ROUND_SECONDS = 15.0
ROUNDS_PER_SERVER_RESTART = 12
WARM_UP_FRACTION = 1 / 6
WINDOW_FRACTION = 1 / 10
"""Both are fractions of the run. The first window after the warm-up is compared with the last."""


class ResourceUsage(NamedTuple):
    """Totals for the supervisor and its workers."""

    megabytes: float
    """Excludes file-backed pages, which the kernel may evict at any time, hiding a leak."""
    descriptor_count: int
    thread_count: int


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with create_environment() as (directory, server):
        for subject_id in ENROLLED_SUBJECT_IDS:
            orl.save_photos(directory / "people" / f"ORL {subject_id}", subject_id, range(1, 6))
        run_cli("enroll", "--tree", directory / "people")
        videos = {
            name: _render_visits(directory / f"{name}.mp4", index)
            for index, name in enumerate(CAMERA_NAMES)
        }
        config = {"cameras": {name: {"url": server.publish(videos[name], name)} for name in videos}}
        daemon = Daemon(config).start()
        try:
            samples = _run_rounds(daemon, config, server, videos, minutes)
            restart_count = daemon.get_status().worker_restart_count
        finally:
            daemon.stop()
        event_counts = Counter(event.type for event in daemon.list_events())
        _print_report(minutes, samples, event_counts, restart_count)


def _render_visits(path: Path, first_subject_index: int) -> Path:
    """Four short visits, alternating between enrolled people and impostors."""
    all_subject_ids = itertools.cycle(orl.SUBJECT_IDS)
    subject_ids = itertools.islice(all_subject_ids, first_subject_index, first_subject_index + 4)
    entry_times = itertools.count(0.0, VISIT_INTERVAL_SECONDS)
    people = [
        SyntheticPerson(subject_id, entry_seconds, entry_seconds + VISIT_SECONDS, head_width=64)
        for subject_id, entry_seconds in zip(subject_ids, entry_times, strict=False)
    ]
    return render_video(path, people, 4 * VISIT_INTERVAL_SECONDS, (320, 180), fps=8)


def _run_rounds(
    daemon: Daemon, config: object, server: RtspServer, videos: dict[str, Path], minutes: float
) -> list[ResourceUsage]:
    """Each round disconnects one camera or all, reloads `config`, and samples once all are up."""
    samples = []
    start_time = time.monotonic()
    for round_index in range(round(minutes * 60 / ROUND_SECONDS)):
        if round_index % ROUNDS_PER_SERVER_RESTART == 1:
            server.restart()
        else:
            name = CAMERA_NAMES[round_index % len(CAMERA_NAMES)]
            server.publish(videos[name], name)
        daemon.reload_config(config)
        time.sleep(max(0.0, start_time + (round_index + 1) * ROUND_SECONDS - time.monotonic()))
        wait_until(lambda: all(camera.state == "up" for camera in daemon.get_status().cameras))
        samples.append(_measure_usage(psutil.Process(daemon.process.pid)))
        print_progress(f"{(time.monotonic() - start_time) / 60:.1f} min: {samples[-1]}")
    return samples


def _measure_usage(supervisor: psutil.Process) -> ResourceUsage:
    time.sleep(0.2)  # lets the supervisor release what it used for the last status request
    processes = [supervisor, *supervisor.children(recursive=True)]
    memory_infos = [process.memory_info() for process in processes]
    return ResourceUsage(
        round(sum(memory.rss - memory.shared for memory in memory_infos) / 2**20, 1),
        sum(process.num_fds() for process in processes),
        sum(process.num_threads() for process in processes),
    )


def _print_report(
    minutes: float, samples: list[ResourceUsage], event_counts: Counter[str], restart_count: int
) -> None:
    start_index = round(len(samples) * WARM_UP_FRACTION)
    window_size = max(1, round(len(samples) * WINDOW_FRACTION))
    first, last = (
        ResourceUsage(*map(median_low, zip(*window, strict=True)))
        for window in (samples[start_index : start_index + window_size], samples[-window_size:])
    )
    growth = last.megabytes / first.megabytes - 1
    reconnect_count = event_counts["camera_up"] - len(CAMERA_NAMES)
    print_table(
        f"A soak of {minutes:g} minutes: {len(CAMERA_NAMES)} cameras, "
        f"{event_counts['track_started']} tracks, {reconnect_count} reconnects, "
        f"{restart_count} worker restarts",
        ["", "After warm-up", "At the end", "Growth", "Target"],
        [
            ["Memory, MB", first.megabytes, last.megabytes, f"{growth:+.1%}", "under 2%"],
            *(
                [label, first_count, last_count, last_count - first_count, "none"]
                for label, first_count, last_count in [
                    ("Descriptors", first.descriptor_count, last.descriptor_count),
                    ("Threads", first.thread_count, last.thread_count),
                ]
            ),
        ],
    )


if __name__ == "__main__":
    main()
