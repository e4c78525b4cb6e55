"""Keeps the console running in a child process, where it cannot delay an event."""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable
from typing import NamedTuple

from streamrec.config import Config
from streamrec.config.console import ConsoleSettings
from streamrec.daemon.child_process import Program, create_restart_backoff, submit_to_child
from streamrec.errors import StreamrecError

log = logging.getLogger(__name__)


class ConsoleHooks(NamedTuple):
    """The parts of the console that the daemon calls. It is in a higher layer."""

    program: Program
    """Receives `(config, token)` on its channel, and serves until it is killed."""
    resolve_token: Callable[[ConsoleSettings], str]


class ConsoleProcess:
    """It does nothing while the config has no console."""

    def __init__(self, hooks: ConsoleHooks, task_group: asyncio.TaskGroup) -> None:
        self.problem: str | None = None
        self._hooks = hooks
        self._task_group = task_group
        self._task: asyncio.Task[None] | None = None
        self._config: Config | None = None
        self._token = ""

    def apply_config(self, config: Config) -> None:
        """The console enrols with the config's plugins, so all but camera changes restart it."""
        config = config.model_copy(update={"cameras": {}})
        if config == self._config:
            return
        if config.console and config.console != (self._config and self._config.console):
            self._token = self._hooks.resolve_token(config.console)
        self._config, self.problem = config, None
        self.close()
        if config.console:
            request = pickle.dumps((config, self._token))
            self._task = self._task_group.create_task(self._run_with_restarts(request))

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _run_with_restarts(self, request: bytes) -> None:
        backoff = create_restart_backoff()
        while True:
            self.problem = None
            try:
                await self._run_child(request)
            except (StreamrecError, OSError) as error:
                self.problem = f"The console is down. {error}"
                log.error("%s", self.problem)
            await asyncio.sleep(backoff.record_failure(time.monotonic()))

    async def _run_child(self, request: bytes) -> None:
        child, outcome = submit_to_child(self._hooks.program, request)
        try:
            await asyncio.wrap_future(outcome)
        finally:
            child.kill()
