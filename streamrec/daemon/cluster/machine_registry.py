"""Tracks which of the scheduler's Dask workers ("machines") can run cameras."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from distributed import Client

from streamrec.config.cluster import is_private_address
from streamrec.daemon.cluster.dask_timers import slow_worker_timers
from streamrec.daemon.cluster.worker_actor import run_preflight_check
from streamrec.daemon.logs import format_exception_line
from streamrec.daemon.resolved_config import PREFLIGHT_PROGRAM

CHECK_TIMEOUT_SECONDS = 120.0
CHECK_RETRY_SECONDS = 15.0
JOIN_WINDOW_SECONDS = 30.0
"""How long checked machines wait for one still being checked, so that cameras move only once."""
MAX_MISSED_HEARTBEATS = 6
"""Consecutive polls without a new heartbeat. Dask's own timeout, five minutes, is too long."""

log = logging.getLogger(__name__)


@dataclass
class Machine:
    name: str
    address: str
    thread_count: int
    has_passed_check: bool = False
    is_admitted: bool = False
    """It has passed its check, and no longer waits for the machines that joined with it."""
    check_error: str | None = None
    joined_at: float = field(default_factory=time.monotonic)
    last_heartbeat: float = 0.0
    missed_heartbeat_count: int = 0

    @property
    def is_unresponsive(self) -> bool:
        return self.missed_heartbeat_count >= MAX_MISSED_HEARTBEATS

    @property
    def is_usable(self) -> bool:
        return self.is_admitted and not self.is_unresponsive

    @property
    def is_joining(self) -> bool:
        has_result = self.has_passed_check or self.problem
        return not has_result and time.monotonic() < self.joined_at + JOIN_WINDOW_SECONDS

    @property
    def problem(self) -> str | None:
        cause = "It has stopped sending heartbeats." if self.is_unresponsive else self.check_error
        return cause and f"The machine {self.name} gets no cameras. {cause}"

    def record_heartbeat(self, heartbeat: float) -> None:
        """`heartbeat` is the time of the machine's latest one, on the scheduler's clock."""
        is_missed = heartbeat == self.last_heartbeat
        self.missed_heartbeat_count = self.missed_heartbeat_count + 1 if is_missed else 0
        self.last_heartbeat = heartbeat
        if self.missed_heartbeat_count == MAX_MISSED_HEARTBEATS:
            log.error("%s", self.problem)


class MachineRegistry:
    """Call its methods on the cluster's thread.

    `thread_counts` and `machines` are replaced and never mutated, so any thread may read them.
    """

    def __init__(self, preflight_request: bytes) -> None:
        self.thread_counts: dict[str, int] | None = None
        """By name, for each usable machine. None until the first machines have been checked."""
        self.machines: dict[str, Machine] = {}
        self._preflight_request = preflight_request
        self._check_tasks: dict[str, asyncio.Task[None]] = {}

    def update_machines(self, client: Client, dask_workers: dict[str, Any]) -> None:
        """`dask_workers` is the "workers" entry of `Scheduler.identity()`, keyed by address."""
        addresses = {str(worker["name"]): address for address, worker in dask_workers.items()}
        self._retain_machines(
            name
            for name, machine in self.machines.items()
            if addresses.get(name) == machine.address
        )
        for name, address in addresses.items():
            if name not in self.machines:
                self._add_machine(Machine(name, address, dask_workers[address]["nthreads"]), client)
            self.machines[name].record_heartbeat(dask_workers[address]["last_seen"])
        if not any(machine.is_joining for machine in self.machines.values()):
            for machine in self.machines.values():
                machine.is_admitted = machine.has_passed_check
        elif self.thread_counts is None:
            return
        self.thread_counts = {
            name: machine.thread_count
            for name, machine in self.machines.items()
            if machine.is_usable
        }

    def get_addresses(self, names: Iterable[str]) -> list[str]:
        return [self.machines[name].address for name in names if name in self.machines]

    def clear_machines(self) -> None:
        self._retain_machines(())
        self.thread_counts = {}

    def _add_machine(self, machine: Machine, client: Client) -> None:
        self.machines = self.machines | {machine.name: machine}
        check = _check_until_passed(machine, client, self._preflight_request)
        self._check_tasks[machine.name] = asyncio.create_task(check)

    def _retain_machines(self, names: Iterable[str]) -> None:
        self.machines = {name: self.machines[name] for name in names}
        for name in self._check_tasks.keys() - self.machines.keys():
            self._check_tasks.pop(name).cancel()


async def _check_until_passed(machine: Machine, client: Client, preflight_request: bytes) -> None:
    while check_error := await _check_machine(machine.address, client, preflight_request):
        if check_error != machine.check_error:
            machine.check_error = check_error
            log.error("%s", machine.problem)
        await asyncio.sleep(CHECK_RETRY_SECONDS)
    log.info("The machine %s is ready for cameras.", machine.name)
    machine.has_passed_check, machine.check_error = True, None


async def _check_machine(address: str, client: Client, preflight_request: bytes) -> str | None:
    """Return why the machine at `address` cannot run cameras, or None if it can."""

    async def run_remotely(function: Any, *arguments: object) -> Any:
        return (await client.run(function, *arguments, workers=[address]))[address]

    try:
        if not is_private_address(address):
            return "It listens beyond loopback without TLS."
        async with asyncio.timeout(CHECK_TIMEOUT_SECONDS):
            remote_version = await run_remotely(version, "streamrec")
            if remote_version != (local_version := version("streamrec")):
                return f"It has streamrec {remote_version}, and the daemon has {local_version}."
            await run_remotely(slow_worker_timers)
            preflight_error: str | None = await run_remotely(
                run_preflight_check, PREFLIGHT_PROGRAM, preflight_request
            )
            return preflight_error
    except PackageNotFoundError:
        return "It does not have streamrec installed."
    except TimeoutError:
        return "It does not answer."
    except Exception as error:  # Dask re-raises any remote exception here
        return f"It cannot be checked ({format_exception_line(error)})."
