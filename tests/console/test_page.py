"""The page's user flows, in Chromium."""

import re
import signal

import psutil
from playwright.sync_api import expect

from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_video
from streamrec.enrolment.person import enrol_person
from streamrec.store.gallery import Gallery
from tests.console.visit_events import NOON, append_visits, make_visit_events
from tests.support.daemon import Daemon
from tests.support.gallery import add_person, read_directory_bytes
from tests.support.waiting import find_free_port, is_listening, wait_until

HTML_INJECTION = '<img src=x onerror="throw 1">'
DROP_FILES_SCRIPT = """(target, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) {
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    }
    target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def click_button(page, label):
    page.get_by_role("button", name=label, exact=True).last.click()


def open_view(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def test_sign_in_rejects_wrong_token_and_survives_reload(page, console):
    page.goto(console.base_url)
    page.get_by_label("Token").fill("wrong")
    click_button(page, "Sign in")
    expect(page.get_by_text("That token is wrong")).to_be_visible()
    page.get_by_label("Token").fill(console.token)
    click_button(page, "Sign in")
    expect(page.locator("#health")).to_have_text("Not connected")
    page.reload()
    open_view(page, "People")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()


def test_enrol_edit_rename_and_forget_person(page, console, state_directory, tmp_path):
    photos = orl.save_photos(tmp_path, 5, [1, 2, 3]) + orl.save_photos(tmp_path, 6, [4])
    page.goto(console.url_with_token)
    open_view(page, "People")
    assert "token" not in page.url
    page.locator(".gallery").evaluate(
        DROP_FILES_SCRIPT, [(photo.name, list(photo.read_bytes())) for photo in photos]
    )
    page.get_by_label("Name").fill(HTML_INJECTION)
    click_button(page, "Enrol")
    expect(page.locator(".notice")).to_contain_text(f"3 samples added to {HTML_INJECTION}")
    expect(page.locator(".notice li")).to_have_text(re.compile("4.png: it does not look like"))
    click_button(page, "Close")

    assert page.locator(".person img").evaluate("img => img.decode().then(() => img.naturalWidth)")
    page.locator(".person", has_text=HTML_INJECTION).click()
    expect(page.locator(".sample img")).to_have_count(3)
    click_button(page, "Remove this sample")
    click_button(page, "Remove")
    expect(page.locator(".sample img")).to_have_count(2)
    click_button(page, "Add photos")
    page.locator("[type=file]").set_input_files(orl.save_photos(tmp_path, 5, [5, 6]))
    click_button(page, "Enrol")
    expect(page.locator(".sample img")).to_have_count(4)

    page.get_by_label("Name", exact=True).fill("Zoë Renamed")
    click_button(page, "Rename")
    expect(page.locator("dialog h2")).to_have_text("Zoë Renamed")
    click_button(page, "Forget")
    click_button(page, "Forget for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert b"Renamed" not in read_directory_bytes(state_directory)


def test_people_search_and_pagination(page, console, gallery):
    for number in range(45):
        add_person(gallery, f"Émile {number:02}")
    page.goto(console.url_with_token)
    open_view(page, "People")
    click_button(page, "Next")
    expect(page.locator(".person .name")).to_have_text(["Émile 42", "Émile 43", "Émile 44"])
    page.get_by_label("Search").fill("émile 07")
    expect(page.locator(".person .name")).to_have_text(["Émile 07"])


def test_timeline_filters_and_pagination_in_phone_viewport(page, console, gallery, journal):
    person = add_person(gallery, HTML_INJECTION * 5)
    append_visits(
        journal,
        make_visit_events("first", person),
        *(make_visit_events(f"{index}", time=NOON + 3600) for index in range(30)),
    )
    names = page.locator(".visit .name")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(console.url_with_token)
    open_view(page, "Timeline")
    expect(names).to_have_text(["Unknown"] * 30)
    click_button(page, "Older")
    expect(names).to_have_text([person.name])
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_label("From").fill("2023-11-15T12:30")
    expect(names).to_have_count(30)
    page.get_by_label("Person").fill(person.name)
    expect(page.get_by_text("Nothing in the journal matches.")).to_be_visible()
    append_visits(journal, make_visit_events("last", person, "hall", NOON + 7200))
    page.locator(".visit", has_text="hall · 5 s").click()
    expect(page.locator(".distance")).to_contain_text("0.400")


def test_live_view_and_enrolment_from_track(page, neural_plugins, state_directory, tmp_path):
    with Gallery(state_directory) as gallery:
        enrol_person(gallery, neural_plugins, "ORL 5", orl.save_photos(tmp_path, 5, [1, 2, 3]))
    people = [
        SyntheticPerson(5, start=(0.25, 0.4), end=(0.3, 0.4)),
        SyntheticPerson(6, start=(0.7, 0.4)),
    ]
    (tmp_path / "broken.mp4").write_text("text")
    cameras = {
        "front/door": {
            "url": render_video(tmp_path / "a.mp4", people, seconds=3, fps=10),
            "loop": True,
        },
        HTML_INJECTION: {"url": tmp_path / "broken.mp4"},
    }
    port = find_free_port()
    with Daemon({"cameras": cameras, "console": {"bind": f"127.0.0.1:{port}"}}) as daemon:
        wait_until(lambda: is_listening(port))
        page.goto(re.search(r"http://\S+", daemon.log)[0])
        expect(page.get_by_alt_text("What front/door sees")).to_be_visible()
        expect(page.locator(".camera", has_text=HTML_INJECTION)).to_contain_text("it is not video")
        expect(page.locator("#health")).to_have_text("1 camera down")

        open_view(page, "Timeline")
        preview_requests = []
        page.on(
            "request",
            lambda request: "/preview" in request.url and preview_requests.append(request),
        )
        page.get_by_label("Camera").select_option("front/door")
        page.locator(".visit", has_text="Unknown").first.click()
        expect(page.locator("dialog .samples img").nth(2)).to_be_visible()
        expect(page.locator(".distance .name")).to_have_text(["ORL 5"])
        page.get_by_label("Name", exact=True).fill("ORL 6")
        click_button(page, "Enrol")
        expect(page.locator(".visit", has_text="ORL 6").first).to_be_visible()

        page.locator(".visit", has_text="ORL 5").first.click()
        expect(page.locator(".bar.within-threshold")).to_have_count(1)
        click_button(page, "Add to this person")
        expect(page.get_by_text("ORL 5 is enrolled")).to_be_visible()
        with Gallery(state_directory) as gallery:
            assert [(person.name, person.set_count) for person in gallery.list_people()] == [
                ("ORL 5", 2),
                ("ORL 6", 1),
            ]
        assert not preview_requests

        # Events are still journalled while the console process is stopped.
        children = psutil.Process(daemon.process.pid).children()
        [console_process] = [
            child
            for child in children
            if any(connection.laddr.port == port for connection in child.net_connections())
        ]
        console_process.send_signal(signal.SIGSTOP)
        with Gallery(state_directory) as gallery:
            gallery.remove_person(1)
        daemon.wait_for_event("unknown", after=daemon.get_newest_seq())
