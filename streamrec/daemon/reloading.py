"""Reloads the config, and reopens the resources whose settings changed."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from streamrec.config import Config
from streamrec.daemon.logs import format_exception_line
from streamrec.daemon.notify import notify_systemd
from streamrec.daemon.resolved_config import ResolvedConfig
from streamrec.daemon.threads import run_in_daemon_thread
from streamrec.errors import StreamrecError

_CLOSED = object()

log = logging.getLogger(__name__)


class ReloadableResource[Value]:
    """Holds `open_resource(config)` open, and reopens it when `get_settings(config)` changes."""

    def __init__(
        self,
        get_settings: Callable[[Config], object],
        open_resource: Callable[[Config], AbstractContextManager[Value]],
    ) -> None:
        self.value: Value
        self._get_settings = get_settings
        self._open_resource = open_resource
        self._settings = _CLOSED
        self._exit_stack = ExitStack()

    def apply_config(self, config: Config) -> None:
        """If this raises, the resource is closed. Applying the previous config reopens it."""
        if (settings := self._get_settings(config)) != self._settings:
            self.close()
            self.value = self._exit_stack.enter_context(self._open_resource(config))
            self._settings = settings

    def close(self) -> None:
        self._settings = _CLOSED
        self._exit_stack.close()


class ConfigReloader:
    """Reloads when `requested` is set. Requests that arrive during a reload share the next one."""

    def __init__(
        self,
        resolved_config: ResolvedConfig,
        load_config: Callable[[], Config],
        requested: asyncio.Event,
    ) -> None:
        self.resolved_config = resolved_config
        """The config in effect."""
        self.problem: str | None = None
        """Why the last reload was refused."""
        self._load_config = load_config
        self._requested = requested
        self._waiters: list[asyncio.Future[str | None]] = []

    async def reload_config(self) -> None:
        """Wait for a reload that starts after this call. Raises StreamrecError if it is refused."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._requested.set()
        if problem := await asyncio.shield(waiter):
            raise StreamrecError(problem)

    async def serve_requests(self, apply_config: Callable[[ResolvedConfig], None]) -> None:
        """If `apply_config` raises for the new config, it is called again with the previous one."""
        for reload_number in itertools.count(1):
            await self._requested.wait()
            self._requested.clear()
            waiters, self._waiters = self._waiters, []
            notify_systemd("RELOADING=1")
            if reason := await self._try_reload(apply_config):
                self.problem = f"The new config was refused, and the old one stays. {reason}"
                log.error("Reload %d: %s", reload_number, self.problem)
            else:
                self.problem = None
                log.info("Reload %d: The new config applies.", reload_number)
            notify_systemd("READY=1")
            for waiter in waiters:
                waiter.set_result(self.problem)

    async def _try_reload(self, apply_config: Callable[[ResolvedConfig], None]) -> str | None:
        """Return the reason if the config is refused."""
        try:
            resolved_config = await run_in_daemon_thread(self._resolve_new_config)
        except StreamrecError as error:
            return str(error)
        except Exception as error:
            return format_exception_line(error)
        try:
            apply_config(resolved_config)
        except (StreamrecError, OSError) as error:
            apply_config(self.resolved_config)
            return str(error)
        self.resolved_config = resolved_config
        return None

    def _resolve_new_config(self) -> ResolvedConfig:
        """It may block for minutes, to download and test new models."""
        config, current = self._load_config(), self.resolved_config
        if config.state_directory != current.config.state_directory:
            raise StreamrecError("A change of state_dir needs a restart.")
        if config.models_dir != current.config.models_dir:
            raise StreamrecError("A change of models_dir needs a restart.")
        resolved_config = ResolvedConfig.from_config(config)
        if resolved_config.pipeline_spec != current.pipeline_spec:
            resolved_config.run_preflight()
        return resolved_config
