"""Serves `control_client`'s requests."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from streamrec.daemon.control_client import (
    SOCKET_NAME,
    STATUS_ADAPTER,
    TIMEOUT_SECONDS,
    TRACK_ADAPTER,
    open_socket_address,
)
from streamrec.daemon.messages import PreviewRequest, RequestPayload, TrackRequest
from streamrec.daemon.status import DaemonStatus
from streamrec.errors import StreamrecError

SHUTDOWN_TIMEOUT_SECONDS = 0.1


def is_server_error(record: logging.LogRecord) -> bool:
    """A log filter. aiohttp logs a traceback, with the request's bytes, for malformed HTTP."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


log = logging.getLogger(__name__)
log.addFilter(is_server_error)


class _StatusQuery(BaseModel):
    check_journal: bool = False


class _PreviewQuery(BaseModel):
    camera: str
    width: int = Field(ge=16, le=4096)


class _TrackQuery(BaseModel):
    id: str


@dataclass(frozen=True)
class ControlServer:
    """A response whose status is not 200 has the error's message as its body."""

    get_status: Callable[[bool], Awaitable[DaemonStatus]]
    query_workers: Callable[[RequestPayload], Awaitable[Any]]
    reload_config: Callable[[], Awaitable[None]]

    @asynccontextmanager
    async def serve_requests(self, state_directory: Path) -> AsyncIterator[None]:
        """The caller must hold the state directory's lock: an existing socket is replaced."""
        app = web.Application(middlewares=[_convert_errors])
        app.router.add_get("/status", self._handle_status)
        app.router.add_get("/preview", self._handle_preview)
        app.router.add_get("/track", self._handle_track)
        app.router.add_post("/reload", self._handle_reload)
        runner = web.AppRunner(
            app,
            logger=log,
            access_log=None,
            keepalive_timeout=TIMEOUT_SECONDS,
            shutdown_timeout=SHUTDOWN_TIMEOUT_SECONDS,
        )
        await runner.setup()
        path = state_directory / SOCKET_NAME
        path.unlink(missing_ok=True)
        with open_socket_address(state_directory) as address:  # asyncio unlinks it on close
            try:
                await web.UnixSite(runner, address).start()
                path.chmod(0o660)
                yield
            finally:
                await runner.cleanup()

    async def _handle_status(self, request: web.Request) -> web.Response:
        query = _StatusQuery.model_validate(dict(request.query))
        status = await self.get_status(query.check_journal)
        return web.Response(body=STATUS_ADAPTER.dump_json(status))

    async def _handle_preview(self, request: web.Request) -> web.Response:
        query = _PreviewQuery.model_validate(dict(request.query))
        jpeg = await self.query_workers(PreviewRequest(query.camera, query.width))
        return web.Response(body=jpeg)

    async def _handle_track(self, request: web.Request) -> web.Response:
        query = _TrackQuery.model_validate(dict(request.query))
        track = await self.query_workers(TrackRequest(query.id))
        return web.Response(body=TRACK_ADAPTER.dump_json(track))

    async def _handle_reload(self, request: web.Request) -> web.Response:
        await self.reload_config()
        return web.Response()


@web.middleware
async def _convert_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError as error:
        message = f"The daemon rejected the request's {error.errors()[0]['loc'][0]}."
        return web.Response(status=HTTPStatus.BAD_REQUEST, text=message)
    except StreamrecError as error:
        return web.Response(status=HTTPStatus.CONFLICT, body=str(error).encode(errors="replace"))
