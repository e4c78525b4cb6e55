"""The console's token and URL."""

import secrets
import socket
from urllib.parse import quote

from streamrec.config.console import ConsoleSettings
from streamrec.errors import StreamrecError

MIN_TOKEN_LENGTH = 8


def resolve_token(settings: ConsoleSettings) -> str:
    """Return the configured token, or else a new random one."""
    if settings.token_file:
        try:
            token = settings.token_file.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise StreamrecError(
                f"Cannot read the console's token_file {settings.token_file}: {error.strerror}."
            ) from None
    elif settings.token is not None:
        token = settings.token.get_secret_value().strip()
    else:
        return secrets.token_urlsafe(24)
    if not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
        raise StreamrecError(
            f"The console's token must have at least {MIN_TOKEN_LENGTH} characters, all ASCII."
        )
    return token


def build_base_url(settings: ConsoleSettings) -> str:
    if settings.url:
        return settings.url.rstrip("/") + "/"
    scheme = "https" if settings.certificate else "http"
    if settings.host in {"0.0.0.0", "::"}:
        return f"{scheme}://{socket.gethostname().lower()}:{settings.port}/"
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    return f"{scheme}://{host}:{settings.port}/"


def build_console_link(settings: ConsoleSettings, token: str) -> str:
    """Return the URL to print. It omits a configured token, which outlives the process."""
    if settings.token or settings.token_file:
        return build_base_url(settings)
    # Browsers never send a URL's fragment, so no proxy can log it.
    return f"{build_base_url(settings)}#token={quote(token, safe='')}"
