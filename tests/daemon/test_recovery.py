"""Each failure ends in recovery or a reported state, while the other cameras keep running."""

import os
import resource
import signal

import psutil
import pytest

from tests.daemon.helpers import (
    ENROLLED_NAME,
    assert_valid_event_order,
    build_camera_config,
    has_exited,
)
from tests.support import find_free_port, wait_until
from tests.support.daemon import Daemon
from tests.support.waiting import is_listening


def assert_camera_keeps_running(daemon, camera):
    frame_count = daemon.get_camera_status(camera).frame_count
    wait_until(lambda: daemon.get_camera_status(camera).frame_count > frame_count)
    assert not daemon.list_events("camera_down", camera=camera)


def test_a_camera_recovers_after_its_server_is_killed_or_suspended(
    rtsp_server, one_person_video, empty_video, enrolled_gallery
):
    config = build_camera_config(door=rtsp_server.publish(one_person_video), hall=empty_video) | {
        "daemon": {"workers": 1}
    }
    with Daemon(config) as daemon:
        identified = daemon.wait_for_event("identified")
        for break_server, restore_server in (
            (rtsp_server.kill, rtsp_server.start),
            (rtsp_server.suspend, rtsp_server.resume),
        ):
            break_server()
            camera_down = daemon.wait_for_event("camera_down", identified.seq, camera="door")
            assert (
                daemon.wait_for_event("track_ended", track=identified.track).seq < camera_down.seq
            )
            assert_camera_keeps_running(daemon, "hall")
            restore_server()
            identified = daemon.wait_for_event("identified", camera_down.seq)
        assert daemon.get_status().worker_restart_count == 0
        daemon.stop()
    assert_valid_event_order(daemon.list_events())


@pytest.mark.parametrize(
    ("signal_number", "reason"), [(signal.SIGKILL, "died of signal 9"), (signal.SIGSTOP, "hung")]
)
def test_a_killed_or_suspended_worker_is_replaced(
    signal_number, reason, rtsp_server, one_person_video, empty_video, enrolled_gallery
):
    config = build_camera_config(door=rtsp_server.publish(one_person_video), hall=empty_video)
    with Daemon(config | {"daemon": {"workers": 2, "hang_seconds": 5}}) as daemon:
        identified = daemon.wait_for_event("identified")
        worker_pid = daemon.wait_for_worker_pid("door")
        os.kill(worker_pid, signal_number)
        camera_down = daemon.wait_for_event("camera_down", camera="door")
        assert reason in camera_down.reason
        assert daemon.wait_for_event("track_ended", track=identified.track).name == ENROLLED_NAME
        daemon.wait_for_event("identified", camera_down.seq)
        assert has_exited(worker_pid)
        assert_camera_keeps_running(daemon, "hall")
        daemon.stop()
    assert_valid_event_order(daemon.list_events())


def test_a_plugin_exception_affects_only_its_camera(
    faulty_detector, rtsp_server, failure_trigger_video, empty_video
):
    config = build_camera_config(
        bad=rtsp_server.publish(failure_trigger_video), hall=empty_video
    ) | {"daemon": {"workers": 1}}
    with Daemon(faulty_detector.config | config, env=faulty_detector.env) as daemon:
        daemon.wait_for_event("track_started")
        faulty_detector.set_failure_mode("raise")
        camera_down = daemon.wait_for_event("camera_down", camera="bad")
        assert "ZeroDivisionError: on purpose" in camera_down.reason
        assert_camera_keeps_running(daemon, "hall")
        faulty_detector.set_failure_mode("none")
        daemon.wait_for_event("track_started", camera_down.seq)
        assert daemon.get_status().worker_restart_count == 0
        daemon.stop()
    assert_valid_event_order(daemon.list_events())
    assert daemon.log.count("Traceback") == 1


def test_a_camera_that_keeps_crashing_its_worker_is_isolated(
    faulty_detector, failure_trigger_video, one_person_video
):
    faulty_detector.set_failure_mode("crash")
    config = build_camera_config(bad=failure_trigger_video, door=one_person_video) | {
        "daemon": {"workers": 1}
    }
    with Daemon(faulty_detector.config | config, env=faulty_detector.env) as daemon:
        wait_until(
            lambda: ["door"] in [status.camera_names for status in daemon.get_status().workers]
        )
        worker_pid, restart_count = (
            daemon.wait_for_worker_pid("door"),
            daemon.get_status().worker_restart_count,
        )
        daemon.wait_for_event("unknown", daemon.get_newest_seq(), camera="door")
        wait_until(lambda: daemon.get_status().worker_restart_count > restart_count)
        assert daemon.wait_for_worker_pid("door") == worker_pid
        assert "signal 11" in daemon.wait_for_event("camera_down", camera="bad").reason


def test_a_full_disk_loses_no_event(rtsp_server, one_person_video, enrolled_gallery):
    with Daemon(build_camera_config(door=rtsp_server.get_url())) as daemon:
        daemon.wait_for_event("camera_down")
        # A file size limit of 0 makes every write fail, as on a full disk.
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        rtsp_server.publish(one_person_video)
        wait_until(lambda: daemon.get_camera_status("door").open_track_count)
        assert "wait in memory" in wait_until(lambda: daemon.get_status().problems)[0]
        assert not daemon.list_events("camera_up")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        daemon.wait_for_event("identified")
        wait_until(lambda: daemon.get_status().is_healthy)
        daemon.stop()
    assert_valid_event_order(daemon.list_events())
    assert daemon.log.count("wait in memory") == 1


def test_workers_die_with_the_daemon_and_the_next_start_ends_their_tracks(
    one_person_video, enrolled_gallery
):
    with Daemon(build_camera_config(door=one_person_video)) as daemon:
        identified = daemon.wait_for_event("identified")
        worker_pid = daemon.wait_for_worker_pid("door")
        os.kill(worker_pid, signal.SIGSTOP)  # so that it cannot detect the closed channel
        daemon.kill()
        wait_until(lambda: has_exited(worker_pid))
        assert not daemon.list_events("track_ended", track=identified.track)
        daemon.start()
        assert daemon.wait_for_event("track_ended", track=identified.track).name == ENROLLED_NAME


def test_overload_is_shared_and_reported(faulty_detector, one_person_video):
    config = build_camera_config(left=one_person_video, right=one_person_video) | {
        "daemon": {"workers": 1}
    }
    faulty_detector.set_failure_mode("slow")
    with Daemon(faulty_detector.config | config, env=faulty_detector.env) as daemon:
        wait_until(
            lambda: all(
                camera.is_overloaded and camera.frame_count > 3
                for camera in daemon.get_status().cameras
            )
        )
        status = daemon.get_status()
        left, right = status.cameras
        assert status.is_overloaded
        assert not status.is_healthy
        assert abs(left.frame_count - right.frame_count) <= 3
        assert min(left.dropped_frame_count, right.dropped_frame_count) > 0


def test_a_killed_console_is_restarted():
    port = find_free_port()
    with Daemon({"preset": "classic", "console": {"bind": f"127.0.0.1:{port}"}}) as daemon:
        wait_until(lambda: is_listening(port))
        [console] = psutil.Process(daemon.process.pid).children()
        console.kill()
        wait_until(lambda: "The console is down. A child process died of signal 9" in daemon.log)
        wait_until(lambda: is_listening(port))
        assert daemon.get_status().problems == []
        assert daemon.stop() == 0
