"""The routes of the timeline, and of the tracks whose samples are still in memory."""

import asyncio
import time

from aiohttp import web

from streamrec.console.backend import BACKEND
from streamrec.console.http_helpers import (
    build_empty_response,
    build_jpeg_response,
    build_json_response,
    encode_data_url,
    read_name,
)
from streamrec.console.visits import VisitPage, VisitQuery, read_visits
from streamrec.daemon.recent_track import RecentTrack
from streamrec.enrolment.person import enrol_track
from streamrec.store.journal import Journal

routes = web.RouteTableDef()


@routes.get("/api/visits")
async def list_visits(request: web.Request) -> web.Response:
    backend, query = request.app[BACKEND], VisitQuery.model_validate(dict(request.query))

    def read_page() -> VisitPage | None:
        with Journal(backend.state_directory) as journal:
            return read_visits(journal, query)

    page = await asyncio.to_thread(read_page)
    if page is None:
        return build_empty_response()
    recent_since = time.time() - backend.track_retention_seconds
    return build_json_response(page.to_dict() | {"recent_since": recent_since})


@routes.get("/api/tracks/{track_id}")
async def get_track(request: web.Request) -> web.Response:
    """Return a recent track's samples, nearest people and threshold."""
    track = await _require_track(request)
    samples = [encode_data_url(crop.jpeg) for crop in track.samples]
    return build_json_response(track.to_dict() | {"samples": samples})


@routes.get("/api/tracks/{track_id}/face")
async def get_best_sample(request: web.Request) -> web.Response:
    track = await _find_track(request)
    return build_jpeg_response(track.samples[0].jpeg if track and track.samples else None)


@routes.post("/api/tracks/{track_id}/enrol")
async def enrol_recent_track(request: web.Request) -> web.Response:
    """Add the track's samples to a new or an enrolled person."""
    name, track = await read_name(request), await _require_track(request)
    person = await request.app[BACKEND].run_enrolment(
        lambda gallery, plugins: enrol_track(
            gallery, plugins, name, track.track_id, [crop.decode_face() for crop in track.samples]
        )
    )
    return build_json_response(person.to_dict())


async def _find_track(request: web.Request) -> RecentTrack | None:
    track_id = request.match_info["track_id"]
    return await request.app[BACKEND].call_daemon(lambda client: client.get_track(track_id))


async def _require_track(request: web.Request) -> RecentTrack:
    if track := await _find_track(request):
        return track
    raise web.HTTPNotFound(text="The samples of that visit are no longer in memory.")
