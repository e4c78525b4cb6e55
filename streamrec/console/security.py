"""Checks each request's Host, Origin and token, and adds security headers to each response."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from streamrec.config.console import ConsoleSettings
from streamrec.console.access import build_base_url
from streamrec.console.http_helpers import build_error_response

PUBLIC_ROUTE_PREFIX = "public"  # routes with this name prefix need no token
SECURITY_HEADERS = {
    "Cache-Control": "no-store",  # face images must not stay in the browser's cache
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_security_middleware(settings: ConsoleSettings, token: str) -> Middleware:
    """The token is accepted in a header and never in a cookie, which prevents CSRF."""

    @web.middleware
    async def check_request(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_allowed_host(request.headers.get("Host", ""), settings):
            message = "The console does not answer to that host name. Set [console] url."
            return build_error_response(403, message)
        if not _has_allowed_origin(request, settings):
            return build_error_response(403, "Requests from other origins are refused.")
        is_public = (request.match_info.route.name or "").startswith(PUBLIC_ROUTE_PREFIX)
        if not (is_public or _has_token(request, token)):
            headers = {"WWW-Authenticate": "Bearer"}
            return build_error_response(401, "The token is missing or wrong.", headers)
        return await handler(request)

    return check_request


async def add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)


def _is_allowed_host(host_header: str, settings: ConsoleSettings) -> bool:
    """Reject unknown host names, which prevents DNS rebinding. Any port is allowed."""
    try:
        host = urlsplit(f"//{host_header}").hostname or ""
        if host in {"localhost", settings.host, urlsplit(build_base_url(settings)).hostname}:
            return True
        return ipaddress.ip_address(host).is_loopback or not settings.is_loopback
    except ValueError:
        return False


def _has_allowed_origin(request: web.Request, settings: ConsoleSettings) -> bool:
    allowed = [None, f"{request.scheme}://{request.host}"]
    if settings.url:
        allowed.append(f"https://{urlsplit(settings.url).netloc.lower().removesuffix(':443')}")
    return request.headers.get("Origin") in allowed


def _has_token(request: web.Request, token: str) -> bool:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    is_match = hmac.compare_digest(credentials.strip().encode(errors="replace"), token.encode())
    return is_match and scheme.lower() == "bearer"
