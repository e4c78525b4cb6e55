import pytest

from streamrec.console import uploads
from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_video
from streamrec.imaging.image_io import encode_jpeg
from streamrec.wire.events import Retracted
from tests.console.visit_events import NOON, append_visits, make_track_fields, make_visit_events
from tests.support.gallery import add_person, make_random_set, read_directory_bytes


@pytest.fixture
def ada(gallery):
    return add_person(gallery, "Ada")


def list_track_ids(console, query=""):
    return [visit["track"] for visit in console.get_json(f"/api/visits?{query}")["visits"]]


def test_visits_are_filtered(console, journal, ada):
    append_visits(
        journal,
        make_visit_events("a", ada),
        make_visit_events("b", None, "hall", NOON + 60),
        make_visit_events("c", ada, "hall", NOON + 120),
    )
    assert list_track_ids(console) == ["c", "b", "a"]
    assert list_track_ids(console, f"person={ada.id}") == ["c", "a"]
    assert list_track_ids(console, f"person={ada.id}&camera=hall") == ["c"]
    assert list_track_ids(console, "outcome=unknown") == ["b"]
    assert list_track_ids(console, f"since={NOON + 30}&until={NOON + 90}") == ["b"]


def test_visits_support_pagination_and_conditional_requests(console, journal):
    append_visits(journal, *map(make_visit_events, "abc"))
    page = console.get_json("/api/visits?limit=2")
    assert list_track_ids(console, f"before={page['older']}") == ["a"]
    assert console.send_request("GET", f"/api/visits?seen={page['newest']}").status == 204


def test_retraction_clears_visit_name(console, journal, ada):
    retracted = Retracted(**make_track_fields("a"), reason="changed", name=ada.name, person=ada.id)
    append_visits(journal, [*make_visit_events("a", ada)[:2], retracted])
    [visit] = console.get_json("/api/visits")["visits"]
    assert (visit["outcome"], visit["name"], visit["retracted"]) == ("unclear", None, "Ada")


def test_forgotten_person_is_removed_from_visits(console, journal, ada):
    append_visits(journal, make_visit_events("a", ada))
    assert console.send_request("DELETE", f"/api/people/{ada.id}").status == 204
    assert b"Ada" not in console.send_request("GET", "/api/visits").body


def test_video_upload_enrols_person(console, tmp_path):
    video = render_video(tmp_path / "a.mp4", [SyntheticPerson(5)], seconds=1.5, fps=10).read_bytes()
    summary = console.upload_files("李", {"clip.MP4": video, "text.mp4": b"text"}).json()
    assert summary["added"] >= 3
    assert summary["refused"] == [{"file": "text.mp4", "reason": "it is not video, or is damaged"}]
    assert [person["name"] for person in console.get_json("/api/people")] == ["李"]


def test_keep_outliers_accepts_a_photo_of_another_face(console, tmp_path):
    def upload_photo(subject_id, **fields):
        [photo] = orl.save_photos(tmp_path / str(subject_id), subject_id, [1])
        return console.upload_files("Ada", {"1.png": photo.read_bytes()}, **fields).json()["added"]

    assert [upload_photo(5), upload_photo(10), upload_photo(10, keep_outliers="on")] == [1, 0, 1]


def test_upload_limits_are_enforced(console, monkeypatch):
    declared_size = str(uploads.MAX_UPLOAD_BYTES + 1)
    response = console.send_request("POST", "/api/people", Content_Length=declared_size)
    assert response.status == 413
    assert "at most 256 MB" in response.json()["error"]
    response = console.upload_files("A", {f"{index}.jpg": b"x" for index in range(501)})
    assert "at most 500" in response.json()["error"]
    assert console.upload_files("A" * 5000, {}).status == 400
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 1000)
    part_header = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.jpg"\r\n\r\n'
    chunked_body = iter([part_header + bytes(2000) + b"\r\n--b--\r\n"])
    content_type = "multipart/form-data; boundary=b"
    response = console.send_request("POST", "/api/people", chunked_body, Content_Type=content_type)
    assert response.status == 413


def test_invalid_requests_return_error_and_change_nothing(console, ada):
    multipart_headers = {"Content_Type": "multipart/form-data; boundary=b"}
    for expected_status, response in [
        (400, console.send_request("GET", "/api/people?limit=-1")),
        (400, console.send_request("GET", f"/api/people?offset={10**30}")),
        (400, console.send_request("GET", "/api/visits?since=nan")),
        (400, console.send_request("GET", "/api/preview")),
        (400, console.send_request("PATCH", "/api/people/1", b"\xff")),
        (400, console.send_request("PATCH", "/api/people/1", {"name": 5})),
        (400, console.send_request("PATCH", "/api/people/1", {"name": "\ud800"})),
        (400, console.send_request("PATCH", "/api/people/1", {"name": " "})),
        (413, console.send_request("PATCH", "/api/people/1", {"name": "x" * 10**5})),
        (400, console.send_request("POST", "/api/people", {"name": "B"})),
        (400, console.send_request("POST", "/api/people", b"junk", **multipart_headers)),
        (
            400,
            console.send_request(
                "POST", "/api/people", b"--b\r\n\r\ntruncated", **multipart_headers
            ),
        ),
        (400, console.upload_files("", {"a.jpg": encode_jpeg(orl.load_photo(5, 1))})),
        (422, console.upload_files("B", {"a.jpg": b"junk"})),
        (404, console.send_request("DELETE", "/api/people/99")),
        (404, console.send_request("GET", f"/api/people/{10**30}")),
        (404, console.send_request("GET", "/api/samples/99")),
        (503, console.send_request("GET", "/api/status")),
    ]:
        assert response.status == expected_status, response.body
        assert response.json()["error"]
    assert [person["name"] for person in console.get_json("/api/people")] == ["Ada"]


def test_deleted_sample_is_erased_from_disk(console, gallery, state_directory):
    sample_set = make_random_set(1, 2)
    add_person(gallery, "Ada", sample_set)
    assert console.send_request("DELETE", "/api/people/1/samples/1").status == 204
    assert sample_set.samples[0].crop.jpeg[:32] not in read_directory_bytes(state_directory)
