"""The daemon on a real Dask cluster, on loopback."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import trustme
from distributed import Client

from streamrec.config import parse_config
from streamrec.errors import StreamrecError
from tests.daemon.helpers import (
    ENROLLED_NAME,
    assert_valid_event_order,
    build_camera_config,
    has_exited,
)
from tests.support import find_free_port, run_cli, wait_until
from tests.support.cluster import Cluster
from tests.support.daemon import Daemon

pytestmark = pytest.mark.timeout(900)


def get_camera_machines(daemon):
    """Return the machine of each camera that is up."""
    status = daemon.get_status()
    up_cameras = {camera.name for camera in status.cameras if camera.state == "up"}
    return {
        camera: worker.machine
        for worker in status.workers
        for camera in up_cameras.intersection(worker.camera_names)
    }


def wait_for_placement(daemon, *expected_machines):
    """`expected_machines` is sorted, with one entry per camera. Return each camera's machine."""

    def match_placement():
        camera_machines = get_camera_machines(daemon)
        return sorted(camera_machines.values()) == [*expected_machines] and camera_machines

    return wait_until(match_placement, timeout=150)  # includes each machine's preflight check


def find_camera_on(machine, camera_machines):
    return next(camera for camera in camera_machines if camera_machines[camera] == machine)


def wait_for_recovery(daemon, camera, event_type, after_seq):
    """Wait for a `camera_down`, and then for an event of `event_type` from `camera`."""
    down_event = daemon.wait_for_event("camera_down", after_seq)
    daemon.wait_for_event(event_type, down_event.seq, camera=camera)


def run_check(config_file):
    return run_cli("check", "--config", config_file, check=False).stdout


def count_actors(cluster):
    with Client(cluster.settings["scheduler"]) as client:
        counts = client.run(lambda dask_worker: (dask_worker.name, len(dask_worker.state.actors)))
    return dict(counts.values())


def test_local_pool_does_not_import_dask():
    program = """
import sys
import streamrec.daemon.supervisor
from streamrec.config import Config
from streamrec.daemon.pool import open_pool
with open_pool(Config()):
    assert not {"dask", "distributed"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_daemon_features_work_over_mutual_tls(
    tmp_path, rtsp_server, one_person_video, empty_video, enrol_subject
):
    with Cluster(tmp_path / "dask", use_tls=True) as cluster:
        cluster.start_worker("a")
        cluster.start_worker("b")
        config = build_camera_config(door=rtsp_server.publish(one_person_video), hall=empty_video)
        config["cluster"] = cluster.settings
        config["console"] = {"bind": f"127.0.0.1:{find_free_port()}"}
        config["cameras"]["door"]["machine"] = "b"
        with Daemon(config) as daemon:
            assert wait_for_placement(daemon, "a", "b")["door"] == "b"
            worker = psutil.Process(daemon.wait_for_worker_pid("door"))
            assert worker.ppid() == cluster.processes["b"].pid

            daemon.wait_for_event("unknown")
            enrol_subject()
            identified = daemon.wait_for_event("identified", name=ENROLLED_NAME)
            assert daemon.control.get_preview("door").startswith(b"\xff\xd8")
            assert daemon.control.get_track(identified.track).samples

            config["cameras"]["usb"] = {"url": "0", "machine": "absent"}
            daemon.reload_config(config)
            assert "absent" in daemon.wait_for_event("camera_down", camera="usb").reason
            assert "'absent'" in run_check(daemon.config_file)
            run_cli("forget", ENROLLED_NAME, "--yes")
            daemon.wait_for_event("retracted", track=identified.track)

            daemon.kill()
            wait_until(lambda: has_exited(worker.pid))
        assert not (cluster.directory / "state").exists()

        untrusted_pem = tmp_path / "untrusted.pem"
        certificate = trustme.CA().issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(untrusted_pem)
        settings = cluster.settings | {"certificate": untrusted_pem, "key": untrusted_pem}
        daemon.write_config({"cluster": settings})
        assert "certificates" in run_check(daemon.config_file)


def test_cameras_recover_from_machine_and_scheduler_failures(
    tmp_path, rtsp_server, one_person_video, enrolled_gallery
):
    url = rtsp_server.publish(one_person_video)
    with Cluster(tmp_path / "dask") as cluster:
        cluster.start_worker("a")
        cluster.start_worker("b")
        config = build_camera_config(one=url, two=url) | {"cluster": cluster.settings}
        with Daemon(config | {"daemon": {"hang_seconds": 5}}) as daemon:
            # A suspended machine loses its cameras, and its old worker exits when it resumes.
            camera = find_camera_on("b", wait_for_placement(daemon, "a", "b"))
            daemon.wait_for_event("identified", camera=camera)
            stale_pid, after_seq = daemon.wait_for_worker_pid(camera), daemon.get_newest_seq()
            cluster.processes["b"].send_signal(signal.SIGSTOP)
            wait_for_recovery(daemon, camera, "identified", after_seq)
            wait_for_placement(daemon, "a", "a")
            cluster.processes["b"].send_signal(signal.SIGCONT)
            wait_until(lambda: has_exited(stale_pid))

            camera = find_camera_on("a", wait_for_placement(daemon, "a", "b"))
            after_seq = daemon.get_newest_seq()
            cluster.kill_process("a")
            wait_for_recovery(daemon, camera, "identified", after_seq)
            wait_for_placement(daemon, "b", "b")

            # A suspended scheduler is reported, and interrupts no running camera.
            after_seq = daemon.get_newest_seq()
            cluster.processes["scheduler"].send_signal(signal.SIGSTOP)
            assert "does not answer" in wait_until(lambda: daemon.get_status().problems)[0]
            cluster.processes["scheduler"].send_signal(signal.SIGCONT)
            wait_until(lambda: daemon.get_status().is_healthy)
            assert not daemon.list_events("camera_down", after_seq)

            cluster.kill_process("scheduler")
            assert "cannot be reached" in wait_until(lambda: daemon.get_status().problems)[0]
            cluster.kill_process("b")  # Dask's workers exit with their scheduler
            after_seq = daemon.get_newest_seq()
            cluster.start_scheduler()
            cluster.start_worker("b")
            daemon.wait_for_event("identified", after_seq)
            wait_until(lambda: daemon.get_status().is_healthy)
            assert daemon.stop() == 0
    assert_valid_event_order(daemon.list_events())
    assert "Traceback" not in daemon.log


def test_workers_are_balanced_up_to_each_machines_thread_count(tmp_path, empty_video):
    two_cameras = build_camera_config(one=empty_video, two=empty_video)
    four_cameras = build_camera_config(
        one=empty_video, two=empty_video, three=empty_video, four=empty_video
    )
    with Cluster(tmp_path / "dask") as cluster:
        cluster.start_worker("large", thread_count=3)
        config = {"cluster": cluster.settings}
        with Daemon(config | two_cameras) as daemon:
            wait_for_placement(daemon, "large", "large")
            cluster.start_worker("small")
            before = wait_for_placement(daemon, "large", "small")
            daemon.reload_config(config | four_cameras)
            after = wait_for_placement(daemon, "large", "large", "large", "small")
            assert after.items() > before.items()
            assert count_actors(cluster) == {"large": 3, "small": 1}

            # A crash of our worker does not affect the Dask worker that hosts it.
            worker_pid, crash_seq = daemon.wait_for_worker_pid("four"), daemon.get_newest_seq()
            psutil.Process(worker_pid).kill()
            wait_for_recovery(daemon, "four", "camera_up", crash_seq)
            wait_until(lambda: count_actors(cluster) == {"large": 3, "small": 1})
        move_count = sum(event.seq <= crash_seq for event in daemon.list_events("camera_down"))
        assert move_count == 1
        wait_until(lambda: count_actors(cluster) == {"large": 0, "small": 0})


def test_machines_that_fail_their_check_are_reported_by_name(
    tmp_path, faulty_detector, empty_video
):
    old_distribution = tmp_path / "old" / "streamrec-0.0.1.dist-info"
    old_distribution.mkdir(parents=True)
    (old_distribution / "METADATA").write_text("Name: streamrec\nVersion: 0.0.1\n")
    closed_endpoint = f"http://127.0.0.1:{find_free_port()}"
    offline = {"HF_ENDPOINT": closed_endpoint, "STREAMREC_MODELS_DIR": tmp_path}
    with Cluster(tmp_path / "dask") as cluster:
        cluster.start_worker("bare")
        cluster.start_worker("modelless", faulty_detector.env | offline)
        cluster.start_worker("old", {"PYTHONPATH": old_distribution.parent})
        config = faulty_detector.config | build_camera_config(hall=empty_video)
        with Daemon(config | {"cluster": cluster.settings}, env=faulty_detector.env) as daemon:
            wait_until(lambda: len(daemon.get_status().problems) == 3)
            plugin_problem, model_problem, version_problem = sorted(daemon.get_status().problems)
            daemon.wait_for_event("camera_down")
    assert "machine bare gets no cameras. No plugin is called 'faulty'" in plugin_problem
    assert "machine modelless" in model_problem
    assert ".onnx" in model_problem
    assert "machine old gets no cameras. It has streamrec 0.0.1" in version_problem


def test_scheduler_without_streamrec_is_reported(tmp_path):
    (tmp_path / "streamrec.py").write_text("raise ModuleNotFoundError")
    with Cluster(tmp_path / "dask") as cluster:
        cluster.kill_process("scheduler")
        cluster.start_scheduler({"PYTHONPATH": tmp_path, "PYTHONSAFEPATH": 1})
        config_file = tmp_path / "config.toml"
        config_file.write_text(f'cluster.scheduler = "{cluster.settings["scheduler"]}"')
        output = run_check(config_file)
    assert "needs this version of streamrec installed" in " ".join(output.split())


@pytest.mark.parametrize(
    "table",
    [
        {"scheduler": "tcp://head.example:8786"},
        {"scheduler": "192.0.2.1:8786"},
        {"scheduler": "tls://head.example:8786"},
        {"scheduler": "tls://head.example:8786", "ca_file": "ca.pem"},
        {"scheduler": "tcp://127.0.0.1:8786", "ca_file": "ca.pem", "certificate": "own.pem"},
    ],
)
def test_config_without_complete_tls_is_rejected(table):
    with pytest.raises(StreamrecError, match="tls://"):
        parse_config({"cluster": table}, Path())
