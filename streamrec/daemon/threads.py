"""Passes results from other threads to the supervisor's event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import suppress


class ThreadsafeQueue[Item]:
    """Any thread may `put`. One task of the loop that created the queue iterates over it.

    A burst of items wakes the loop once. A `call_soon_threadsafe` for each would fill the loop's
    wakeup socket while the loop is blocked, and asyncio drops signals when that socket is full.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._items: deque[Item] = deque()
        self._wakeup = asyncio.Event()
        self._is_wakeup_pending = False

    def put(self, item: Item) -> None:
        self._items.append(item)
        if not self._is_wakeup_pending:
            self._is_wakeup_pending = True
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._wakeup.set)

    async def __aiter__(self) -> AsyncIterator[Item]:
        while True:
            await self._wakeup.wait()
            self._wakeup.clear()
            self._is_wakeup_pending = False
            for _ in range(len(self._items)):  # later items wait, so that other tasks can run
                yield self._items.popleft()


async def run_in_daemon_thread[Result](function: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, except that the process can exit while `function` runs."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def set_outcome() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=set_outcome, daemon=True).start()
    return await asyncio.wrap_future(future)
