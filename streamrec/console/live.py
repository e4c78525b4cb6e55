"""The routes of the live view."""

from aiohttp import web
from pydantic import BaseModel, Field

from streamrec.console.backend import BACKEND
from streamrec.console.http_helpers import build_jpeg_response, build_json_response
from streamrec.daemon.control_client import ControlClient

routes = web.RouteTableDef()


class PreviewQuery(BaseModel):
    camera: str
    width: int = Field(640, ge=64, le=1920)


@routes.get("/api/status")
async def get_status(request: web.Request) -> web.Response:
    status = await request.app[BACKEND].call_daemon(ControlClient.get_status)
    return build_json_response(status.to_dict())


@routes.get("/api/preview")
async def get_preview(request: web.Request) -> web.Response:
    """Return one image per request, so that nothing is encoded while no page is polling."""
    query = PreviewQuery.model_validate(dict(request.query))
    jpeg = await request.app[BACKEND].call_daemon(
        lambda client: client.get_preview(query.camera, query.width)
    )
    return build_jpeg_response(jpeg)
