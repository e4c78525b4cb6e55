"""Previews and recent tracks, over the control socket."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamrec.daemon.worker.preview import MASK_COLOUR
from streamrec.errors import StreamrecError
from streamrec.imaging.drawing import OUTCOME_COLORS
from streamrec.imaging.image_io import read_image
from tests.daemon.helpers import ENROLLED_NAME, build_camera_config
from tests.support import find_free_port, run_cli, wait_until
from tests.support.daemon import Daemon


def compute_color_fraction(color, image):
    return (np.abs(image.astype(int) - color).max(axis=2) < 25).mean()


def test_previews_and_recent_tracks(
    rtsp_server, two_person_video, enrolled_gallery, neural_plugins
):
    config = build_camera_config(door=rtsp_server.publish(two_person_video)) | {
        "console": {"bind": f"127.0.0.1:{find_free_port()}"}
    }
    config["cameras"]["door"]["masks"] = [[[0, 0.9], [1, 0.9], [1, 1], [0, 1]]]
    with Daemon(config) as daemon:
        control = daemon.control
        identified, unknown = daemon.wait_for_event("identified"), daemon.wait_for_event("unknown")
        preview = read_image(control.get_preview("door", 320))
        assert preview.shape == (180, 320, 3)
        assert compute_color_fraction(OUTCOME_COLORS["identified"], preview[:, :160]) > 0.005
        assert compute_color_fraction(OUTCOME_COLORS["unknown"], preview[:, 160:]) > 0.005
        assert compute_color_fraction(MASK_COLOUR, preview[-10:]) > 0.9
        assert control.get_preview("no such camera") is None
        assert control.get_track(identified.track).is_live

        rtsp_server.kill()
        daemon.wait_for_event("camera_down", unknown.seq)
        assert control.get_preview("door") is None
        enrolled_track = control.get_track(identified.track)
        assert (enrolled_track.name, enrolled_track.is_live) == (ENROLLED_NAME, False)
        impostor_track = control.get_track(unknown.track)
        assert impostor_track.nearest_people[0].name == ENROLLED_NAME
        assert impostor_track.nearest_people[0].distance > impostor_track.threshold
        vectors = neural_plugins.features.extract(
            [crop.decode_face() for crop in impostor_track.samples]
        )
        assert len(vectors) >= 3
        assert (vectors @ vectors[0]).min() > neural_plugins.features.same_face

        run_cli("forget", ENROLLED_NAME, "--yes")
        wait_until(lambda: control.get_track(identified.track) is None)
        assert control.get_track(unknown.track).nearest_people == ()


def test_no_track_is_kept_without_the_console_and_a_previewed_camera_keeps_decoding(
    one_person_video, empty_video, tmp_path, monkeypatch
):
    monkeypatch.setenv("STREAMREC_STATE_DIR", str(tmp_path / ("deep" * 30)))
    with Daemon(
        build_camera_config(door=one_person_video, hall=empty_video) | {"daemon": {"workers": 1}}
    ) as daemon:
        track = daemon.wait_for_event("unknown").track
        assert daemon.control.get_track(track) is None
        wait_until(
            lambda: daemon.control.get_preview("hall") and daemon.get_camera_status("hall").fps > 4
        )


def test_the_socket_serves_concurrent_clients_and_is_removed_on_exit(empty_video, state_directory):
    path = state_directory / "control.sock"
    with Daemon(build_camera_config(hall=empty_video) | {"preset": "classic"}) as daemon:
        assert path.stat().st_mode & 0o777 == 0o660
        with ThreadPoolExecutor(8) as executor:
            pids = set(executor.map(lambda _: daemon.get_status().pid, range(40)))
        assert pids == {daemon.process.pid}
        with pytest.raises(StreamrecError, match="width"):
            daemon.control.get_preview("hall", -1)
        assert daemon.control.get_track("no/such track?é") is None
        assert daemon.stop() == 0
    assert not path.exists()
