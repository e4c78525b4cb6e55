"""Periodic work that is too slow for the supervisor's event loop."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack

from streamrec.errors import StreamrecError

POLL_INTERVAL_SECONDS = 1.0
MAX_FAILING_DUTY_CYCLE = 0.1
JOIN_TIMEOUT_SECONDS = 0.2

log = logging.getLogger(__name__)


class PollingThread(ABC):
    """Calls `_poll` until closed. `__init__` starts the thread, so a subclass calls it last."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self._resources = ExitStack()
        """Closed by the thread when it ends."""
        self._poll_lock = threading.RLock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run_loop, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(JOIN_TIMEOUT_SECONDS)  # interrupted work resumes at the next start

    @abstractmethod
    def _poll(self) -> str | None:
        """Return the problem, if there is one. A StreamrecError or OSError also counts as one."""

    def _compute_delay_seconds(self, elapsed_seconds: float, cpu_seconds: float) -> float:
        """Return the delay after a poll that took the given wall time and CPU time."""
        min_seconds = elapsed_seconds / MAX_FAILING_DUTY_CYCLE if self.problem else 0.0
        return max(POLL_INTERVAL_SECONDS, min_seconds)

    def _update_problem(self) -> None:
        with self._poll_lock:
            try:
                problem = self._poll()
            except (StreamrecError, OSError) as error:
                problem = str(error)
            if problem and problem != self.problem:
                log.error("%s", problem)
            self.problem = problem

    def _run_loop(self) -> None:
        delay_seconds = 0.0
        with self._resources:
            while not self._closed.wait(delay_seconds):
                start_time, start_cpu_time = time.monotonic(), time.thread_time()
                self._update_problem()
                delay_seconds = self._compute_delay_seconds(
                    time.monotonic() - start_time, time.thread_time() - start_cpu_time
                )
