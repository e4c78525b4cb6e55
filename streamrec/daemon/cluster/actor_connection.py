"""The daemon's end of the channel to a worker on another machine."""

import asyncio
from contextlib import AbstractAsyncContextManager

from distributed import Actor

from streamrec.daemon.child_process import ChildCallbacks
from streamrec.daemon.cluster.worker_actor import drain_queue
from streamrec.daemon.logs import format_exception_line

START_FAILURE_DELAY_SECONDS = 5.0
"""Delays the report of a failed start. The usual cause is a lost machine or scheduler, which
removes the slot within this time, so that the supervisor does not retry it."""

type ActorContext = AbstractAsyncContextManager[tuple[str, Actor]]
"""Yields a machine's name and a started `WorkerActor` on it, and releases the actor on exit."""


class ActorConnection:
    """Delivers messages once and in order: one call at a time in each direction, never retried."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        actor_context: ActorContext,
        callbacks: ChildCallbacks,
    ) -> None:
        self.machine: str | None = None
        self._loop = loop
        self._callbacks = callbacks
        self._outgoing_queue = asyncio.Queue[bytes]()
        self._relay = asyncio.run_coroutine_threadsafe(self._relay_messages(actor_context), loop)

    def send(self, message: bytes) -> None:
        self._loop.call_soon_threadsafe(self._outgoing_queue.put_nowait, message)

    def kill(self) -> None:
        self._relay.cancel()

    async def _relay_messages(self, actor_context: ActorContext) -> None:
        exit_reason = "was lost with its machine"
        try:
            async with actor_context as (self.machine, actor), asyncio.TaskGroup() as tasks:
                sender = tasks.create_task(self._send_messages(actor))
                exit_reason = await self._receive_until_exit(actor)
                sender.cancel()
        except Exception as error:  # Dask reports a lost actor with many exception types
            if self.machine is None:
                cause = format_exception_line(error)
                exit_reason = f"could not be started on the cluster ({cause})"
                await asyncio.sleep(START_FAILURE_DELAY_SECONDS)
        self._callbacks.on_exit(exit_reason)

    async def _send_messages(self, actor: Actor) -> None:
        while True:
            await actor.send_messages(await drain_queue(self._outgoing_queue))

    async def _receive_until_exit(self, actor: Actor) -> str:
        """Pass each message to `on_message`, and return the worker's exit reason."""
        while True:
            for message in await actor.receive_messages():
                if isinstance(message, str):
                    return message
                self._callbacks.on_message(message)
