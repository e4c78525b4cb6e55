"""Camera URLs: inserting credentials for FFmpeg, and redacting them for display."""

import os
import re
from pathlib import PurePath
from urllib.parse import quote, unquote_to_bytes

from streamrec.config import CameraSettings

# A pasted password may contain unescaped @ # / ? and :, so the last @ ends the credentials.
# The lookahead prevents host:port/path from matching as user:password.
_URL_PATTERN = re.compile(
    r"(?P<scheme>\w+)://"
    r"(?:(?!\[|(?:localhost|[\w-]+\.[\w.-]+):\d+/)(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>\[[^]]*\]|[^:/?#]*)(?P<port>:\d+(?![^/?#]))?(?P<suffix>.*)",
    re.S,
)
_MALFORMED_CREDENTIALS_PATTERN = re.compile(r"[^/:]*:.*@", re.S)
_SECRET_PATTERN = re.compile(r"(\?|(?:pass\w*|pwd?|psw|token|key|auth|secret)=).*", re.I | re.S)
_MAX_CAMERA_NAME_LENGTH = 90


def redact_url(url: str) -> str:
    """Remove the credentials and the query. `url` may be malformed, so remove ambiguous parts."""
    if match := _URL_PATTERN.fullmatch(url.strip()):
        suffix = match["suffix"]
        is_ambiguous = "@" in suffix or suffix.startswith(":")
        port_and_path = "/…" if is_ambiguous else (match["port"] or "") + suffix
        redacted = f"{match['scheme']}://{match['host']}{port_and_path}"
    elif os.path.lexists(url):
        return url
    else:
        redacted = _MALFORMED_CREDENTIALS_PATTERN.sub("", url)
    return _SECRET_PATTERN.sub(r"\1…", redacted)


def derive_camera_name(url: str) -> str:
    """Return a name for a source that is given on the command line."""
    if match := _URL_PATTERN.fullmatch(redact_url(url)):
        last_segment = PurePath(match["suffix"].partition("?")[0]).name
        name = last_segment if last_segment and "…" not in last_segment else match["host"]
    elif url.isdecimal():
        name = f"video{url}"
    else:
        name = PurePath(redact_url(url)).stem
    return "".join(filter(str.isprintable, name))[:_MAX_CAMERA_NAME_LENGTH] or "camera"


def parse_host(url: str) -> str:
    match = _URL_PATTERN.fullmatch(url)
    return match["host"].strip("[]") if match else ""


def build_authenticated_url(settings: CameraSettings) -> str:
    """Percent-encode the credentials exactly once. The settings' keys override those in the URL."""
    match = _URL_PATTERN.fullmatch(settings.url)
    assert match, "CameraSettings validates the URL scheme"
    user = settings.username or unquote_to_bytes(match["user"] or "")
    password = settings.read_password() or unquote_to_bytes(match["password"] or "")
    userinfo = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    return f"{match['scheme']}://{userinfo}{settings.url[match.start('host') :]}"
