"""The code that runs inside a Dask worker: an actor that starts our worker and relays its messages.

Our worker is a child process there too, so that a decoder's crash or hang cannot stop Dask.
"""

import asyncio
import weakref
from contextlib import suppress

from distributed import get_worker

from streamrec.daemon.child_process import ChildCallbacks, ChildProcess, run_in_child
from streamrec.errors import StreamrecError

RECEIVE_TIMEOUT_SECONDS = 5.0
"""A call without a timeout would keep a released actor alive."""


class WorkerActor:
    """Its child process is killed when Dask releases the actor, as when the daemon disconnects."""

    async def start_worker(self, program: str) -> str:
        """Start `program` in a child process, and return the name of this machine."""
        loop = asyncio.get_running_loop()
        # The callback must not refer to `self`, or the finalizer would never run.
        queue = self._outgoing_queue = asyncio.Queue[bytes | str]()

        def enqueue_message(message: bytes | str) -> None:
            loop.call_soon_threadsafe(queue.put_nowait, message)

        self._child = ChildProcess(program, ChildCallbacks(enqueue_message, enqueue_message))
        weakref.finalize(self, self._child.kill)
        return str(get_worker().name)

    async def send_messages(self, messages: list[bytes]) -> None:
        for message in messages:
            self._child.send(message)

    async def receive_messages(self) -> list[bytes | str]:
        """Return the child's messages, which are bytes. Its exit reason follows, as a string."""
        with suppress(TimeoutError):
            async with asyncio.timeout(RECEIVE_TIMEOUT_SECONDS):
                return await drain_queue(self._outgoing_queue)
        return []


async def drain_queue[Message](queue: asyncio.Queue[Message]) -> list[Message]:
    """Wait until `queue` has a message, then remove and return all of its messages."""
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]


async def run_preflight_check(program: str, request: bytes) -> str | None:
    """Return why this machine cannot run the pipeline, or None if it can."""
    try:
        await asyncio.to_thread(run_in_child, program, request)
    except StreamrecError as error:
        return str(error)
    return None
