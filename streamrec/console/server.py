"""Serves the console. The daemon runs this in a process of its own."""

import logging
import os
import ssl
from pathlib import Path

from aiohttp import web

from streamrec.config import Config
from streamrec.config.console import ConsoleSettings
from streamrec.console import live, people, timeline
from streamrec.console.backend import BACKEND, Backend
from streamrec.console.http_helpers import handle_errors
from streamrec.console.security import (
    PUBLIC_ROUTE_PREFIX,
    add_security_headers,
    create_security_middleware,
)
from streamrec.daemon.control_server import is_server_error
from streamrec.errors import StreamrecError

PAGE_DIRECTORY = Path(__file__).parent / "page"
MAX_JSON_BYTES = 2**16
NICE_INCREMENT = 5  # the camera workers have priority for the CPU


def serve_console(config: Config, token: str) -> None:
    """Serve until SIGTERM."""
    settings = config.console or ConsoleSettings()
    os.nice(NICE_INCREMENT)
    logging.getLogger("aiohttp.server").addFilter(is_server_error)
    try:
        web.run_app(
            create_app(config, settings, token),
            host=settings.host,
            port=settings.port,
            ssl_context=_create_tls_context(settings),
            access_log=None,
            print=None,
            shutdown_timeout=1,
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise StreamrecError(
            f"Cannot listen on {settings.bind}: {reason}. Change [console] bind."
        ) from None


def create_app(config: Config, settings: ConsoleSettings, token: str) -> web.Application:
    app = web.Application(
        middlewares=[create_security_middleware(settings, token), handle_errors],
        client_max_size=MAX_JSON_BYTES,
    )
    app[BACKEND] = Backend(config)
    app.on_response_prepare.append(add_security_headers)
    app.add_routes([*live.routes, *timeline.routes, *people.routes])
    app.router.add_get("/", _get_index_page, name=f"{PUBLIC_ROUTE_PREFIX}.index")
    app.router.add_static("/page/", PAGE_DIRECTORY, name=f"{PUBLIC_ROUTE_PREFIX}.files")
    return app


async def _get_index_page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE_DIRECTORY / "index.html")


def _create_tls_context(settings: ConsoleSettings) -> ssl.SSLContext | None:
    if not settings.certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        format_hint = "they must be a pair in PEM format, with no passphrase"
        reason = format_hint if isinstance(error, ssl.SSLError) else error.strerror
        raise StreamrecError(
            f"Cannot use the certificate {settings.certificate} and its key: {reason}."
        ) from None
    return context
