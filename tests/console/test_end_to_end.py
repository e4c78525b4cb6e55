"""From an upload in Chromium, over a real RTSP stream, to a raw ZeroMQ socket."""

import re

import msgpack
import zmq
from playwright.sync_api import expect

from tests.support import SyntheticPerson, find_free_port, orl, render_video, wait_until
from tests.support.daemon import Daemon
from tests.support.publishing import connect_raw_socket
from tests.support.waiting import is_listening


def test_person_enrolled_in_console_is_identified_on_stream(page, rtsp_server, tmp_path):
    video = render_video(tmp_path / "door.mp4", [SyntheticPerson(5)], seconds=4, fps=10)
    console_port, publish_address = find_free_port(), f"tcp://127.0.0.1:{find_free_port()}"
    config = {
        "cameras": {"door": {"url": rtsp_server.publish(video)}},
        "console": {"bind": f"127.0.0.1:{console_port}"},
        "publish": {"bind": publish_address},
    }
    with Daemon(config) as daemon, connect_raw_socket(zmq.SUB, publish_address) as socket:
        socket.subscribe("identified/door/")
        wait_until(lambda: is_listening(console_port))
        page.goto(re.search(r"http://\S+", daemon.log)[0])
        page.get_by_role("link", name="People", exact=True).click()
        page.get_by_role("button", name="Enrol").first.click()
        page.locator("[type=file]").set_input_files(orl.save_photos(tmp_path, 5, [1, 2, 3]))
        page.get_by_label("Name").fill("Zoë")
        page.get_by_role("button", name="Enrol", exact=True).last.click()
        expect(page.locator(".person .name")).to_have_text(["Zoë"])
        _topic, body = socket.recv_multipart()
    assert msgpack.unpackb(body)["name"] == "Zoë"
