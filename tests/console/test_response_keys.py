"""Pins the JSON keys of the console's responses."""

from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_video
from tests.console.client import ConsoleClient
from tests.console.visit_events import NOON, append_visits, make_visit_events
from tests.support.daemon import Daemon
from tests.support.gallery import add_person
from tests.support.waiting import find_free_port, is_listening, wait_until

PERSON_KEYS = {"id", "name", "sets", "samples", "enrolled"}


def test_person_keys(console, gallery):
    add_person(gallery, "Ada")
    assert set(console.get_json("/api/people")[0]) == PERSON_KEYS
    assert console.send_request("GET", "/api/people").headers["X-Total-Count"] == "1"
    assert set(console.get_json("/api/people?faces=true")[0]) == PERSON_KEYS | {"face"}
    assert (
        set(console.send_request("PATCH", "/api/people/1", {"name": "Eve"}).json()) == PERSON_KEYS
    )
    person = console.get_json("/api/people/1")
    assert set(person) == PERSON_KEYS
    assert person["samples"] == [{"id": 1, "set": 1, "kind": "photos"}]


def test_visit_keys(console, gallery, journal):
    append_visits(journal, make_visit_events("a", add_person(gallery, "Ada")))
    page = console.get_json("/api/visits")
    assert set(page) == {"visits", "older", "newest", "recent_since"}
    assert page["visits"] == [
        {
            "track": "a",
            "camera": "door",
            "started": NOON,
            "ended": NOON + 5,
            "zone": None,
            "outcome": "identified",
            "name": "Ada",
            "person": 1,
            "distance": 0.4,
            "threshold": 0.9,
            "retracted": None,
        }
    ]


def test_upload_status_and_track_keys(tmp_path):
    video = render_video(tmp_path / "door.mp4", [SyntheticPerson(5)], seconds=3, fps=10)
    [photo] = orl.save_photos(tmp_path, 5, [1])
    client = ConsoleClient(find_free_port())
    with Daemon({"cameras": {"door": {"url": video, "loop": True}}, "console": client.settings}):
        wait_until(lambda: is_listening(client.port))
        summary = client.upload_files("Ada", {"1.png": photo.read_bytes()}).json()
        visits = wait_until(lambda: client.get_json("/api/visits?person=1")["visits"])
        track_path = f"/api/tracks/{visits[0]['track']}"
        track = client.send_request("GET", track_path).json()
        face = client.send_request("GET", f"{track_path}/face")
        person = client.send_request("POST", f"{track_path}/enrol", {"name": "Ada"}).json()
        status = client.get_json("/api/status")
    assert (face.status, face.headers["Content-Type"]) == (200, "image/jpeg")
    assert set(summary) == {"name", "person", "added", "samples", "refused", "repeated", "error"}
    assert set(person) == PERSON_KEYS
    assert set(track) == {
        "track",
        "camera",
        "live",
        "started",
        "last_seen",
        "zone",
        "outcome",
        "name",
        "nearest",
        "threshold",
        "samples",
    }
    assert set(track["nearest"][0]) == {"person", "name", "distance"}
    assert set(status) == {
        "healthy",
        "overloaded",
        "problems",
        "version",
        "pid",
        "uptime",
        "people",
        "events",
        "worker_restarts",
        "cameras",
        "workers",
    }
    assert set(status["cameras"][0]) == {
        "name",
        "state",
        "reason",
        "since",
        "worker",
        "tracks",
        "frames",
        "dropped",
        "fps",
        "lag",
        "overloaded",
    }
    assert set(status["workers"][0]) == {"name", "machine", "pid", "cameras", "load"}
