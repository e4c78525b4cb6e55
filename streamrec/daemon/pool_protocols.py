"""The interface between the supervisor and a pool of workers, local or on a cluster."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from streamrec.daemon.child_process import ChildCallbacks
from streamrec.daemon.resolved_config import ResolvedConfig


class WorkerSlot(NamedTuple):
    """Capacity for one worker."""

    machine: str | None
    """The machine that the slot is pinned to, or None if the pool chooses."""
    slot_id: int


class WorkerConnection(Protocol):
    """The supervisor's end of the channel to a worker. Neither method blocks."""

    machine: str | None
    """Where the worker runs. None for the local machine, or until the worker has started."""

    def send(self, message: bytes) -> None: ...

    def kill(self) -> None: ...


class WorkerPool(Protocol):
    def get_slots(self) -> Sequence[WorkerSlot] | None:
        """Return the usable slots, or None until the first machines have been checked."""

    def get_machine_names(self) -> list[str]:
        """Return the names of the usable remote machines."""

    def start_worker(
        self, slot: WorkerSlot, program: str, callbacks: ChildCallbacks
    ) -> WorkerConnection:
        """Run `program`, given as "module:function". `callbacks` run on another thread."""

    def apply_config(self, config: ResolvedConfig) -> None:
        """From now on, offer only slots that can run `config.pipeline_spec`."""

    def get_problems(self) -> list[str]: ...

    def close(self) -> None: ...
