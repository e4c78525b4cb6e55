"""The pool of a Dask cluster. Each worker is an actor there, on the machine that Dask chooses."""

import asyncio
import logging
import threading
import warnings
from collections.abc import AsyncIterator, Awaitable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from distributed import Actor, Client, Security
from distributed.versions import VersionMismatchWarning

from streamrec.config.cluster import ClusterSettings
from streamrec.daemon.child_process import ChildCallbacks
from streamrec.daemon.cluster.actor_connection import ActorConnection
from streamrec.daemon.cluster.dask_timers import slow_scheduler_timers
from streamrec.daemon.cluster.machine_registry import MachineRegistry
from streamrec.daemon.cluster.slot_allocator import SlotAllocator
from streamrec.daemon.cluster.worker_actor import WorkerActor
from streamrec.daemon.pool_protocols import WorkerConnection, WorkerSlot
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.errors import StreamrecError
from streamrec.pipeline.spec import PipelineSpec

POLL_INTERVAL_SECONDS = 1.0
CONNECT_TIMEOUT_SECONDS = 2.0
RESPONSE_WARNING_SECONDS = 6.0
CLOSE_TIMEOUT_SECONDS = 1.0
MAX_CONNECTIONS = 8192  # each worker uses up to two at once

log = logging.getLogger(__name__)


class ClusterPool:
    """Dask's client runs on its own thread and event loop, so a slow network delays no event."""

    def __init__(self, settings: ClusterSettings) -> None:
        # The pool reports each error in one line, and checks streamrec's version itself.
        for logger_name in "distributed", "distributed.client":
            logging.getLogger(logger_name).setLevel(logging.CRITICAL)
        warnings.simplefilter("ignore", VersionMismatchWarning)
        self._settings = settings
        self._security = _build_security(settings)
        self._client: Any = None
        self._registry = MachineRegistry(b"")
        self._allocator = SlotAllocator()
        self._pinned_machines = dict[str, str | None]()
        self._placement_lock = asyncio.Lock()
        self._pipeline_spec: PipelineSpec | None = None
        self._scheduler_problem: str | None = None
        self._loop = asyncio.new_event_loop()
        self._close_request: Future[None] = Future()
        self._thread = threading.Thread(target=self._run_event_loop, daemon=True)

    def apply_config(self, config: ResolvedConfig) -> None:
        self._pinned_machines = config.pinned_machines
        if config.pipeline_spec != self._pipeline_spec:
            self._loop.call_soon_threadsafe(self._registry.clear_machines)
            self._registry = MachineRegistry(config.build_preflight_request(None))
            self._pipeline_spec = config.pipeline_spec
        if self._thread.ident is None:
            self._thread.start()

    def get_slots(self) -> Sequence[WorkerSlot] | None:
        if (thread_counts := self._registry.thread_counts) is None:
            return None
        return self._allocator.allocate_slots(thread_counts, self._pinned_machines.values())

    def get_machine_names(self) -> list[str]:
        return sorted(self._registry.thread_counts or ())

    def start_worker(
        self, slot: WorkerSlot, program: str, callbacks: ChildCallbacks
    ) -> WorkerConnection:
        return ActorConnection(self._loop, self._open_actor(slot, program), callbacks)

    def get_problems(self) -> list[str]:
        machine_problems = [machine.problem for machine in self._registry.machines.values()]
        return [problem for problem in (self._scheduler_problem, *machine_problems) if problem]

    def close(self) -> None:
        self._close_request.set_result(None)
        if self._thread.is_alive():
            self._thread.join(CLOSE_TIMEOUT_SECONDS)

    def _run_event_loop(self) -> None:
        # On exit, the runner cancels the remaining tasks, which releases their actors.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            loop = runner.get_loop()
            close_request = asyncio.wrap_future(self._close_request, loop=loop)
            futures = [close_request, loop.create_task(self._maintain_connection())]
            runner.run(asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED))

    async def _maintain_connection(self) -> None:
        while True:
            try:
                await self._poll_scheduler()
            except Exception as error:  # Dask wraps network errors in many exception types
                self._report_scheduler_problem(self._describe_connection_error(error))
                self._registry.clear_machines()
            await asyncio.sleep(POLL_INTERVAL_SECONDS)

    async def _poll_scheduler(self) -> None:
        """Connect, and update the registry until the connection fails."""
        self._client = Client(
            self._settings.scheduler,
            security=self._security,
            asynchronous=True,
            timeout=CONNECT_TIMEOUT_SECONDS,
            direct_to_workers=True,
            connection_limit=MAX_CONNECTIONS,
        )
        client = self._client
        try:
            await client
            await self._wait_for_response(client.run_on_scheduler(slow_scheduler_timers))
            log.info("Connected to the scheduler at %s.", self._settings.scheduler)
            while True:
                identity = await self._wait_for_response(client.scheduler.identity(n_workers=-1))
                self._registry.update_machines(client, identity["workers"])
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
        finally:
            await client.close()  # `async with` would not close a client that failed to connect

    async def _wait_for_response(self, request: Awaitable[Any]) -> Any:
        """Report a slow response but never time out: disconnecting would stop running workers."""
        warning_timer = self._loop.call_later(
            RESPONSE_WARNING_SECONDS,
            self._report_scheduler_problem,
            "does not answer, so no camera can start or move.",
        )
        try:
            response = await request
        finally:
            warning_timer.cancel()
        self._scheduler_problem = None
        return response

    def _describe_connection_error(self, error: Exception) -> str:
        if isinstance(error, ImportError):
            return "needs this version of streamrec installed."
        hint = " Check its address and the certificates." if self._settings.is_encrypted else ""
        return f"cannot be reached.{hint}"

    def _report_scheduler_problem(self, description: str) -> None:
        problem = f"The scheduler at {self._settings.scheduler} {description}"
        if problem != self._scheduler_problem:
            self._scheduler_problem = problem
            log.error("%s", problem)

    @asynccontextmanager
    async def _open_actor(self, slot: WorkerSlot, program: str) -> AsyncIterator[tuple[str, Actor]]:
        """Yield a machine's name, and a `WorkerActor` that runs `program` on it."""
        actor_future = None
        try:
            # Unpinned slots are bound one at a time, or two could take a machine's last thread.
            async with nullcontext() if slot.machine else self._placement_lock:
                candidates = self._allocator.get_candidate_machines(slot)
                if not (addresses := self._registry.get_addresses(candidates)):
                    raise ConnectionError("no machine has a free thread")
                actor_future = self._client.submit(
                    WorkerActor, actor=True, pure=False, workers=addresses
                )
                actor = await actor_future
                machine = await actor.start_worker(program)
                self._allocator.bind_slot(slot, machine)
            yield machine, actor
        finally:
            if actor_future:
                await actor_future.cancel()


def _build_security(settings: ClusterSettings) -> Security:
    if not settings.is_encrypted:
        return Security()
    security = Security(
        require_encryption=True,
        tls_ca_file=str(settings.ca_file),
        tls_client_cert=str(settings.certificate),
        tls_client_key=str(settings.key) if settings.key else None,
    )
    try:
        security.get_connection_args("client")  # reads the files, so an error is raised now
    except OSError as error:
        raise StreamrecError(
            f"Cannot use the cluster's ca_file, certificate or key: {error.strerror}."
        ) from None
    return security
