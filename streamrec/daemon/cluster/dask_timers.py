"""Slows Dask's periodic callbacks, which monitor its own tasks and not our child processes.

At their default intervals they cost more CPU time than all of the cluster's traffic.
"""

from distributed import Scheduler, Worker

MIN_INTERVALS_MILLISECONDS = {
    "tick": 2000,  # Dask warns of a stalled process after 3 s without a tick
    **dict.fromkeys(["profile", "profile-cycle", "ticks", "monitor", "memory_monitor"], 10_000),
    **dict.fromkeys(["stealing", "idle-timeout", "no-workers-timeout"], 10_000),
}


# Dask injects `dask_scheduler` and `dask_worker` by parameter name.
def slow_scheduler_timers(dask_scheduler: Scheduler) -> None:
    _slow_timers(dask_scheduler)


def slow_worker_timers(dask_worker: Worker) -> None:
    _slow_timers(dask_worker)


def _slow_timers(server: Scheduler | Worker) -> None:
    for name, timer in server.periodic_callbacks.items():
        timer.callback_time = max(timer.callback_time, MIN_INTERVALS_MILLISECONDS.get(name, 0))
