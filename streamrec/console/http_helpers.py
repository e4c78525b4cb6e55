"""Request parsing, responses and error handling that all routes share."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from streamrec.config.loading import format_validation_error
from streamrec.daemon.control_client import NotRunningError
from streamrec.errors import StreamrecError
from streamrec.store.database import StoreError
from streamrec.store.gallery import NotEnrolledError

MAX_INTEGER_DIGITS = 15  # fits both SQLite's integers and JavaScript's numbers
MAX_INTEGER = 10**MAX_INTEGER_DIGITS - 1
ID_PATTERN = f"[0-9]{{1,{MAX_INTEGER_DIGITS}}}"
BoundedInteger = Annotated[int, Field(ge=0, lt=MAX_INTEGER + 1)]


class NameBody(BaseModel):
    name: str


async def read_name(request: web.Request) -> str:
    return NameBody.model_validate_json(await request.read()).name


def encode_data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def build_json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    body = to_json(value, inf_nan_mode="null")
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def build_jpeg_response(jpeg: bytes | None) -> web.Response:
    return web.Response(body=jpeg, content_type="image/jpeg") if jpeg else build_empty_response()


def build_empty_response() -> web.Response:
    return web.Response(status=204)


def build_error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> web.Response:
    # The message may quote a request's lone surrogates, which JSON encoding would reject.
    valid_message = message.encode(errors="replace").decode()
    return build_json_response({"error": valid_message}, status, headers)


@web.middleware
async def handle_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Convert expected exceptions to JSON, with a one-line message under "error"."""
    try:
        return await handler(request)
    except web.HTTPError as error:
        return build_error_response(error.status, error.text or error.reason)
    except ValidationError as error:
        return build_error_response(400, format_validation_error(error))
    except NotEnrolledError as error:
        return build_error_response(404, str(error))
    except (NotRunningError, StoreError) as error:
        return build_error_response(503, str(error))
    except StreamrecError as error:
        return build_error_response(400, str(error))
