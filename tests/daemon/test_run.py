"""`streamrec run` end to end, from a camera to a subscriber."""

import subprocess
import sys
from itertools import product

import msgpack
import pytest
import zmq

from tests.daemon.helpers import (
    ENROLLED_NAME,
    VIDEO_SIZE,
    assert_valid_event_order,
    build_camera_config,
)
from tests.support import find_free_port, run_cli, wait_until
from tests.support.daemon import Daemon


@pytest.mark.parametrize("distance", ["pronn", "ahisd", "mmd"])
def test_a_raw_subscriber_receives_identified_and_unknown_events(
    distance, rtsp_server, two_person_video, enrolled_gallery
):
    config = build_camera_config(door=rtsp_server.get_url()) | {"distance": {"use": distance}}
    with Daemon(config) as daemon, zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvtimeo = 60_000
        socket.connect(daemon.address)
        socket.subscribe("")
        socket.recv_multipart()  # subscribed, so the stream can start
        rtsp_server.publish(two_person_video)
        messages_by_topic = {}

        def has_received_both():
            topic, body = socket.recv_multipart()
            messages_by_topic.setdefault(topic, msgpack.unpackb(body))
            return {b"identified/door/", b"unknown/door/"} <= messages_by_topic.keys()

        wait_until(has_received_both)

    identified, unknown = (
        messages_by_topic[b"identified/door/"],
        messages_by_topic[b"unknown/door/"],
    )
    assert identified["name"] == ENROLLED_NAME
    assert identified["box"][0] < VIDEO_SIZE[0] / 2 < unknown["box"][0]
    assert "name" not in unknown
    assert ENROLLED_NAME not in daemon.log


def test_files_replace_the_cameras_and_the_daemon_exits_with_them(
    two_person_video, enrolled_gallery
):
    with Daemon(
        build_camera_config(ignored=two_person_video), two_person_video, two_person_video
    ) as daemon:
        assert daemon.wait() == 0
    assert_valid_event_order(daemon.list_events())
    outcomes = [(event.camera, event.outcome) for event in daemon.list_events("track_ended")]
    assert sorted(outcomes) == list(product(["pair", "pair-2"], ["identified", "unknown"]))
    assert not daemon.list_events(camera="ignored")


def test_an_unreachable_camera_is_reported_once_and_an_idle_one_stays_up(empty_video):
    with Daemon(
        build_camera_config(gone=f"rtsp://127.0.0.1:{find_free_port()}/x", hall=empty_video)
    ) as daemon:
        assert "refused" in daemon.wait_for_event("camera_down", camera="gone").reason
        wait_until(
            lambda: (
                daemon.get_camera_status("hall").frame_count > 5
                and daemon.get_status().uptime_seconds > 4
            )
        )
        status_output = run_cli("status").stdout
        assert daemon.stop() == 0
    assert len(daemon.list_events(camera="gone")) == daemon.log.count("Camera gone") == 1
    assert "Needs attention. Cameras up: 1 of 2." in status_output
    assert "refused" in status_output


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [([], "no cameras"), (["absent.mp4"], "absent.mp4"), (["ftp://127.0.0.1/x"], "rtsp")],
)
def test_invalid_arguments_print_one_line_and_create_no_state(
    arguments, expected_message, state_directory
):
    result = run_cli("run", *arguments, check=False)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert expected_message in line
    assert not state_directory.exists()


def test_an_undecodable_file_fails_the_run(tmp_path):
    (tmp_path / "notes.mp4").write_text("Not a video.")
    result = run_cli("run", "--preset", "classic", tmp_path / "notes.mp4", check=False)
    assert result.returncode == 1
    assert "notes.mp4" in result.stderr.splitlines()[-1]


def test_a_missing_device_aborts_startup(faulty_detector, empty_video):
    faulty_detector.set_failure_mode("no device")
    daemon = Daemon(
        faulty_detector.config | build_camera_config(hall=empty_video), env=faulty_detector.env
    ).start(wait=False)
    assert daemon.wait() == 1
    assert daemon.log.endswith("Error: There is no such device.\n")


def test_enrolment_renaming_and_erasure_reach_the_workers(one_person_video, enrol_subject):
    with Daemon(build_camera_config(door=one_person_video)) as daemon:
        daemon.wait_for_event("unknown")
        enrol_subject()
        track = daemon.wait_for_event("identified", name=ENROLLED_NAME).track
        assert daemon.get_status().person_count == 1
        run_cli("rename", ENROLLED_NAME, "ORL 5")
        wait_until(lambda: daemon.get_status().event_counts["identified"] > 1)
        run_cli("forget", "ORL 5", "--yes")
        daemon.wait_for_event("retracted", track=track, name=None)
        daemon.stop()
    assert not [event for event in daemon.list_events() if getattr(event, "name", None)]
    assert "ORL" not in daemon.log


def test_uncached_features_are_computed_before_any_decision(one_person_video, enrolled_gallery):
    config = {"preset": "classic", "decision": {"threshold": 1e6}} | build_camera_config(
        door=one_person_video
    )
    with Daemon(config) as daemon:
        daemon.wait_for_event("identified", name=ENROLLED_NAME)
    assert not daemon.list_events("unknown")


def test_the_supervisor_imports_no_decoder_no_runtime_and_no_dask():
    script = (
        "import sys, streamrec.cli.commands.run, streamrec.daemon.supervisor as s;"
        "s.ResolvedConfig.from_config(s.Config());"
        "print(*{'av', 'onnxruntime', 'openvino', 'dask', 'distributed'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
