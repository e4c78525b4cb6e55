"""Config reloads, by SIGHUP and by `streamrec reload`."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamrec.errors import StreamrecError
from streamrec.wire import Subscriber
from tests.daemon.helpers import assert_valid_event_order, build_camera_config
from tests.support import find_free_port, run_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.publishing import receive_events


def reload_and_get_problems(daemon, config):
    """Reload by SIGHUP, wait for the outcome, and return the status's problems."""

    def count_reloads():
        return daemon.log.count(" Reload ")

    previous_count = count_reloads()
    daemon.reload_config(config)
    wait_until(lambda: count_reloads() > previous_count)
    return daemon.get_status().problems


def test_a_reload_restarts_only_what_changed(one_person_video, empty_video, enrolled_gallery):
    one_worker = {"daemon": {"workers": 1}}
    with Daemon(
        build_camera_config(door=one_person_video, old=empty_video, changed=empty_video)
        | one_worker
    ) as daemon:
        identified = daemon.wait_for_event("identified")
        wait_until(lambda: len(daemon.list_events("camera_up")) == 3)
        address = f"tcp://127.0.0.1:{find_free_port()}"
        config = (
            build_camera_config(door=one_person_video, new=empty_video, changed=empty_video)
            | one_worker
        )
        config["cameras"]["changed"]["fps"] = 2
        assert reload_and_get_problems(daemon, config | {"publish": {"bind": address}}) == []

        daemon.wait_for_event("camera_up", camera="new")
        daemon.wait_for_event(
            "camera_up",
            daemon.wait_for_event("camera_down", camera="changed").seq,
            camera="changed",
        )
        assert daemon.wait_for_event("camera_down", camera="old").reason == "it left the config"
        assert {camera.name for camera in daemon.get_status().cameras} == {"door", "new", "changed"}
        assert not daemon.list_events("camera_down", camera="door")
        assert not daemon.list_events("track_ended", track=identified.track)
        with Subscriber(address, after=0) as subscriber:
            assert subscriber.receive(60).seq == 1

        assert reload_and_get_problems(daemon, config | {"distance": {"use": "ahisd"}}) == []
        daemon.wait_for_event(
            "identified", daemon.wait_for_event("track_ended", track=identified.track).seq
        )
        daemon.stop()
    assert_valid_event_order(daemon.list_events())


def test_an_invalid_config_leaves_the_previous_one_running(empty_video, faulty_detector):
    faulty_detector.set_failure_mode("no device")
    valid_config = build_camera_config(hall=empty_video)
    with (
        Daemon(valid_config, env=faulty_detector.env) as daemon,
        socket.create_server(("127.0.0.1", 0)) as occupied_socket,
    ):
        daemon.wait_for_event("camera_up")
        for invalid_config, expected_message in [
            ({"camras": {}}, "camras"),
            ({"distance": {"use": "pron"}}, "pronn"),
            (faulty_detector.config, "no such device"),
            (
                {"publish": {"bind": f"tcp://127.0.0.1:{occupied_socket.getsockname()[1]}"}},
                "in use",
            ),
        ]:
            [problem] = reload_and_get_problems(daemon, invalid_config)
            assert expected_message in problem
        with Subscriber(after=0) as subscriber:
            assert subscriber.receive(60).type == "camera_up"
        assert reload_and_get_problems(daemon, valid_config) == []
        assert not daemon.list_events("camera_down")


def test_the_reload_command_fails_for_a_refused_config(empty_video, tmp_path):
    config = build_camera_config(hall=empty_video) | {"preset": "classic"}
    with Daemon(config) as daemon:
        for invalid_config, expected_message in [
            ({"camras": {}}, "camras"),
            ({"models_dir": tmp_path}, "restart"),
        ]:
            daemon.write_config(config | invalid_config)
            result = run_cli("reload", "--config", daemon.config_file, check=False)
            assert (result.returncode, expected_message in result.stderr) == (1, True)
            assert expected_message in run_cli("status", "--config", daemon.config_file).stdout
        daemon.write_config(config | build_camera_config(yard=empty_video))
        run_cli("reload", "--config", daemon.config_file)
        assert [camera.name for camera in daemon.get_status().cameras] == ["yard"]
    assert "streamrec reload\n" in run_cli("systemd-unit").stdout


def test_a_blocked_reload_delays_neither_heartbeats_nor_shutdown(empty_video, tmp_path):
    config = build_camera_config(hall=empty_video) | {"preset": "classic"}
    with ThreadPoolExecutor() as executor, Daemon(config) as daemon:
        password_fifo = tmp_path / "password"
        os.mkfifo(password_fifo)
        url = f"rtsp://127.0.0.1:{find_free_port()}/door"
        config["cameras"]["door"] = {"url": url, "username": "a", "password_file": password_fifo}
        daemon.write_config(config)
        reload = executor.submit(daemon.control.reload_config)
        with password_fifo.open("w"):  # the daemon has opened it, and now blocks in its read
            with Subscriber(types="heartbeat") as subscriber:
                assert len(receive_events(subscriber, 2)) == 2
            assert daemon.get_status().problems == []
            assert daemon.stop() == 0
        with pytest.raises(StreamrecError, match="does not answer"):
            reload.result()
    assert "Traceback" not in daemon.log


def test_a_reload_can_require_keys_and_change_the_port(empty_video, tmp_path):
    config = build_camera_config(hall=empty_video) | {"preset": "classic"}
    run_cli("keys", "new", "tablet", "--out", tmp_path / "key")
    with Daemon(config) as daemon:
        for _ in range(2):
            address = f"tcp://127.0.0.1:{find_free_port()}"
            publish = {"publish": {"bind": address, "curve": True}}
            assert reload_and_get_problems(daemon, config | publish) == []
            with Subscriber(address, key=tmp_path / "key", after=0) as subscriber:
                assert receive_events(subscriber, 1)[0].type == "camera_up"
        assert daemon.stop() == 0
    assert "Traceback" not in daemon.log
