"""Runs the routes' blocking calls to the daemon, the stores and the plugins in threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from aiohttp import web

from streamrec.config import Config
from streamrec.daemon.control_client import ControlClient
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery

MAX_CONTROL_THREADS = 16


class Backend:
    def __init__(self, config: Config) -> None:
        self.state_directory = config.state_directory
        self.track_retention_seconds = 60 * config.console.recent_minutes if config.console else 0.0
        self.upload_lock = asyncio.Lock()
        """Uploads are held in memory, so only one is received at a time."""
        self._config = config
        self._control_client = ControlClient(config.state_directory)
        # A call to a hung worker blocks until its timeout, and must not starve the default pool.
        self._control_executor = ThreadPoolExecutor(MAX_CONTROL_THREADS)
        self._enrolment_executor = ThreadPoolExecutor(1)  # plugins need not be thread-safe

    async def call_daemon[Result](self, operation: Callable[[ControlClient], Result]) -> Result:
        future = self._control_executor.submit(operation, self._control_client)
        return await asyncio.wrap_future(future)

    async def call_gallery[Result](self, operation: Callable[[Gallery], Result]) -> Result:
        return await asyncio.to_thread(self._run_with_gallery, operation)

    async def run_enrolment[Result](
        self, operation: Callable[[Gallery, Plugins], Result]
    ) -> Result:
        future = self._enrolment_executor.submit(
            self._run_with_gallery, lambda gallery: operation(gallery, self._plugins)
        )
        return await asyncio.wrap_future(future)

    def _run_with_gallery[Result](self, operation: Callable[[Gallery], Result]) -> Result:
        with Gallery(self.state_directory) as gallery:
            return operation(gallery)

    @cached_property
    def _plugins(self) -> Plugins:
        limit_library_threads()
        return load_plugins(resolve_plugin_specs(self._config))


BACKEND = web.AppKey("backend", Backend)
