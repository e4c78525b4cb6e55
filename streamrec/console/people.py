"""The routes of the gallery."""

import asyncio

from aiohttp import web
from pydantic import BaseModel

from streamrec.console.backend import BACKEND
from streamrec.console.http_helpers import (
    ID_PATTERN,
    BoundedInteger,
    build_empty_response,
    build_jpeg_response,
    build_json_response,
    encode_data_url,
    read_name,
)
from streamrec.console.uploads import check_upload_size, receive_form
from streamrec.enrolment.person import Enrolment, commit_enrolment, prepare_enrolment
from streamrec.registry import Plugins
from streamrec.store.erasure import finish_erasures
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import Person
from streamrec.store.people import forget_person, rename_person

PERSON_PATH = f"/api/people/{{person_id:{ID_PATTERN}}}"
SAMPLE_SUBPATH = f"/samples/{{sample_id:{ID_PATTERN}}}"

routes = web.RouteTableDef()


class PeopleQuery(BaseModel):
    search: str = ""
    limit: BoundedInteger | None = None
    offset: BoundedInteger = 0
    faces: bool = False
    """Embed each person's thumbnail, which is much faster than one request per image."""


@routes.get("/api/people")
async def list_people(request: web.Request) -> web.Response:
    query = PeopleQuery.model_validate(dict(request.query))

    def read_page(gallery: Gallery) -> tuple[list[dict[str, object]], int]:
        people = gallery.list_people(query.search, query.limit, query.offset)
        rows = [
            _serialise_with_thumbnail(gallery, person) if query.faces else person.to_dict()
            for person in people
        ]
        return rows, gallery.count_people(query.search)

    rows, total_count = await request.app[BACKEND].call_gallery(read_page)
    return build_json_response(rows, headers={"X-Total-Count": str(total_count)})


@routes.post("/api/people")
async def enrol_upload(request: web.Request) -> web.Response:
    """The body is a multipart form with `name`, files, and optionally `keep_outliers`."""
    backend = request.app[BACKEND]
    check_upload_size(request.content_length or 0)
    async with backend.upload_lock, receive_form(request) as form:
        name, keep_outliers = form.fields.get("name", ""), "keep_outliers" in form.fields

        def enrol_files(gallery: Gallery, plugins: Plugins) -> Enrolment:
            prepared = prepare_enrolment(gallery, plugins, name, form.files, keep_outliers)
            return commit_enrolment(gallery, plugins, prepared)

        enrolment = await backend.run_enrolment(enrol_files)
    return build_json_response(enrolment.to_dict(), 422 if enrolment.error else 200)


@routes.get(PERSON_PATH)
async def get_person(request: web.Request) -> web.Response:
    person_id = int(request.match_info["person_id"])
    person, samples = await request.app[BACKEND].call_gallery(
        lambda gallery: (gallery.get_person(person_id), gallery.list_samples(person_id))
    )
    sample_rows = [sample.to_dict() for sample in samples]
    return build_json_response(person.to_dict() | {"samples": sample_rows})


@routes.patch(PERSON_PATH)
async def update_person(request: web.Request) -> web.Response:
    person_id, name = int(request.match_info["person_id"]), await read_name(request)
    state_directory = request.app[BACKEND].state_directory
    person = await asyncio.to_thread(rename_person, state_directory, person_id, name)
    return build_json_response(person.to_dict())


@routes.delete(PERSON_PATH)
async def delete_person(request: web.Request) -> web.Response:
    person_id = int(request.match_info["person_id"])
    await asyncio.to_thread(forget_person, request.app[BACKEND].state_directory, person_id)
    return build_empty_response()


@routes.get(f"/api{SAMPLE_SUBPATH}")
async def get_sample(request: web.Request) -> web.Response:
    sample_id = int(request.match_info["sample_id"])
    crop = await request.app[BACKEND].call_gallery(lambda gallery: gallery.get_crop(sample_id))
    return build_jpeg_response(crop.jpeg)


@routes.delete(f"{PERSON_PATH}{SAMPLE_SUBPATH}")
async def delete_sample(request: web.Request) -> web.Response:
    backend = request.app[BACKEND]
    person_id = int(request.match_info["person_id"])
    sample_id = int(request.match_info["sample_id"])
    await backend.call_gallery(lambda gallery: gallery.remove_sample(person_id, sample_id))
    await asyncio.to_thread(finish_erasures, backend.state_directory)
    return build_empty_response()


def _serialise_with_thumbnail(gallery: Gallery, person: Person) -> dict[str, object]:
    return person.to_dict() | {"face": encode_data_url(gallery.get_thumbnail(person.id))}
