"""The pool of local worker processes, and the choice between it and a cluster's pool."""

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing

from streamrec.config import Config
from streamrec.daemon.child_process import ChildCallbacks, ChildProcess
from streamrec.daemon.pool_protocols import WorkerConnection, WorkerPool, WorkerSlot
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.errors import StreamrecError

# Each worker loads its own models, so further slots are added only as the camera count requires.
DEFAULT_SLOT_COUNT = 4
CAMERAS_PER_WORKER = 4  # a crowded scene takes about 20% of a worker's processing thread


class LocalPool:
    def __init__(self, worker_count: int | None) -> None:
        self._max_slot_count = worker_count or count_usable_cores()
        self._required_slot_count = worker_count or DEFAULT_SLOT_COUNT

    def get_slots(self) -> Sequence[WorkerSlot]:
        slot_count = min(self._required_slot_count, self._max_slot_count)
        return [WorkerSlot(None, slot_id) for slot_id in range(slot_count)]

    def get_machine_names(self) -> list[str]:
        return []

    def start_worker(
        self, slot: WorkerSlot, program: str, callbacks: ChildCallbacks
    ) -> WorkerConnection:
        return ChildProcess(program, callbacks)

    def apply_config(self, config: ResolvedConfig) -> None:
        """The pool never shrinks, because that would move cameras that a reload did not change."""
        slot_count = math.ceil(len(config.cameras) / CAMERAS_PER_WORKER)
        self._required_slot_count = max(self._required_slot_count, slot_count)

    def get_problems(self) -> list[str]:
        return []

    def close(self) -> None:
        """Nothing to release: each worker is killed through its connection."""


def open_pool(config: Config) -> AbstractContextManager[WorkerPool]:
    if not config.cluster:
        return closing(LocalPool(config.daemon.workers))
    try:
        from streamrec.daemon.cluster.pool import ClusterPool  # Dask is optional and slow to import
    except ModuleNotFoundError:
        raise StreamrecError('[cluster] needs Dask: pip install ".[cluster]"') from None
    return closing(ClusterPool(config.cluster))


def count_usable_cores() -> int:
    return os.process_cpu_count() or 1
