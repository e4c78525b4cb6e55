"""Measures a Dask cluster of two workers on loopback, with TLS: overhead, failover, capacity."""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks import simulated_workers
from benchmarks.common import print_progress, print_table
from benchmarks.service import (
    create_environment,
    measure_identification_delay,
    render_stationary_video,
)
from streamrec.wire import Subscriber
from tests.support import SyntheticPerson, orl, render_video, wait_until
from tests.support.cluster import Cluster
from tests.support.daemon import Daemon
from tests.support.rtsp import RtspServer

BUSY_CAMERA_COUNT = 4
WARM_UP_SECONDS, MEASUREMENT_SECONDS = 6, 24
ROUND_COUNT = 4
SIMULATED_CAMERA_COUNT = 1000

type Row = list[str]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])  # for the simulated workers
    with (
        create_environment() as (directory, server),
        Cluster(directory / "dask", use_tls=True) as cluster,
    ):
        for machine in "ab":
            cluster.start_worker(machine)
        rows = _generate_rows(directory, server, cluster)
        print_table("Two Dask workers on loopback", ["", "Measured", "Target"], rows)


def _generate_rows(directory: Path, server: RtspServer, cluster: Cluster) -> Iterator[Row]:
    yield from _measure_overhead(server.publish(_render_busy_video(directory), "busy"), cluster)
    yield from _measure_failover(server.publish(render_stationary_video(directory)), cluster)
    yield from _measure_capacity(cluster)


def _render_busy_video(output_directory: Path) -> Path:
    """1080p, with about two people in view at all times."""
    people = [
        SyntheticPerson(subject_id, 2 * index, 2 * index + 4, (0.1, 0.3), (0.9, 0.3), 140)
        for index, subject_id in enumerate(orl.SUBJECT_IDS[:5])
    ]
    return render_video(output_directory / "busy.mp4", people, 12, (1920, 1080), fps=25)


def _measure_overhead(url: str, cluster: Cluster) -> Iterator[Row]:
    config = {"cameras": {f"camera{index}": {"url": url} for index in range(BUSY_CAMERA_COUNT)}}
    dask_pids = [process.pid for process in cluster.processes.values()]
    pool_configs = {"daemon": {"workers": 2}}, {"cluster": cluster.settings}
    rounds = [
        [_measure_cores(config | pool_config, dask_pids) for pool_config in pool_configs]
        for _ in range(ROUND_COUNT)
    ]
    (local_cores, _), (daemon_cores, dask_cores) = np.mean(rounds, axis=0)
    cluster_cores = daemon_cores + dask_cores
    dask_overhead = dask_cores / local_cores
    local_label = f"Cores for {BUSY_CAMERA_COUNT} busy 1080p cameras, local pool"
    yield [local_label, f"{local_cores:.2f}", ""]
    yield ["The same on the cluster, with Dask's own processes", f"{cluster_cores:.2f}", ""]
    yield ["Overhead", f"{cluster_cores / local_cores - 1:.1%}", "at most 10%"]
    yield ["Dask's own processes alone, beside the local pool", f"{dask_overhead:.1%}", ""]


def _measure_cores(config: dict[str, Any], dask_pids: list[int]) -> tuple[float, float]:
    """Return the cores used by the daemon with its workers, and by Dask's own processes."""
    daemon = Daemon(config).start()
    try:
        wait_until(lambda: all(camera.state == "up" for camera in daemon.get_status().cameras))
        time.sleep(WARM_UP_SECONDS)
        status = daemon.get_status()
        pid_groups = [status.pid, *(worker.pid for worker in status.workers)], dask_pids
        start_cpu_seconds = np.array([_get_cpu_seconds(pids) for pids in pid_groups])
        time.sleep(MEASUREMENT_SECONDS)
        cpu_seconds = np.array([_get_cpu_seconds(pids) for pids in pid_groups]) - start_cpu_seconds
        if daemon.get_status().is_overloaded:
            print_progress("The machine is overloaded, so the comparison is not valid.")
        return tuple(cpu_seconds / MEASUREMENT_SECONDS)
    finally:
        daemon.stop()


def _get_cpu_seconds(pids: Iterable[int]) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def _measure_failover(url: str, cluster: Cluster) -> Iterator[Row]:
    config = {"cameras": {"one": {"url": url}, "two": {"url": url}}, "cluster": cluster.settings}
    failure_signals = {"is killed": signal.SIGKILL, "falls silent": signal.SIGSTOP}
    daemon = Daemon(config).start()
    try:
        for failure, signal_number in failure_signals.items():
            wait_until(lambda: sum(bool(worker.pid) for worker in daemon.get_status().workers) == 2)
            time.sleep(WARM_UP_SECONDS)
            workers = daemon.get_status().workers
            [camera] = next(worker.camera_names for worker in workers if worker.machine == "b")
            send_signal = partial(cluster.processes["b"].send_signal, signal_number)
            seconds = measure_identification_delay(daemon, send_signal, camera)
            yield [f"A machine {failure}, until a name elsewhere", f"{seconds:.1f} s", "15 s"]
            cluster.kill_process("b")
            cluster.start_worker("b")
    finally:
        daemon.stop()


def _measure_capacity(cluster: Cluster) -> Iterator[Row]:
    camera = {"url": "rtsp://127.0.0.1/"}  # never opened
    cameras = {f"camera{index}": camera for index in range(SIMULATED_CAMERA_COUNT)}
    daemon = Daemon({"cameras": cameras, "cluster": cluster.settings})
    arguments = ["run", "--config", daemon.config_file]
    command = [sys.executable, "-m", simulated_workers.__name__, *arguments]
    event_count = SIMULATED_CAMERA_COUNT * simulated_workers.EVENTS_PER_CAMERA
    with (
        Subscriber(after=daemon.get_newest_seq()) as subscriber,
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            first_event = subscriber.receive(120)
            start_cpu_seconds = _get_cpu_seconds([process.pid])
            for _ in range(event_count - 1):
                last_event = subscriber.receive(60)
            seconds = time.time() - first_event.time
            cpu_seconds = _get_cpu_seconds([process.pid]) - start_cpu_seconds
        finally:
            process.terminate()
    assert (last_event.type, last_event.seq - first_event.seq) == ("track_ended", event_count - 1)
    label = f"Events a second from {SIMULATED_CAMERA_COUNT:,} simulated cameras"
    yield [f"{label}, journalled and delivered", f"{event_count / seconds:,.0f}", "5,000"]
    microseconds_per_event = cpu_seconds / event_count * 1e6
    yield ["The supervisor's CPU time for an event", f"{microseconds_per_event:.0f} µs", ""]


if __name__ == "__main__":
    main()
