"""The daemon as a service: signals, the lock, systemd and metrics."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.daemon.helpers import (
    ENROLLED_NAME,
    assert_valid_event_order,
    build_camera_config,
    has_exited,
    scrape_metrics,
)
from tests.support import find_free_port, run_cli, wait_until
from tests.support.daemon import Daemon
from tests.support.downloads import require_program


def test_the_service_lifecycle(one_person_video, enrolled_gallery, state_directory):
    port, systemd_address = find_free_port(), str(state_directory.parent / "notify")
    config = build_camera_config(door=one_person_video) | {"metrics": {"bind": f"127.0.0.1:{port}"}}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd_socket:
        systemd_socket.bind(systemd_address)
        systemd_socket.settimeout(60)

        def wait_for_notification(state):
            return wait_until(lambda: systemd_socket.recv(100).decode() == state)

        with Daemon(config, env={"NOTIFY_SOCKET": systemd_address}) as daemon:
            assert systemd_socket.recv(100) == b"READY=1"
            identified = daemon.wait_for_event("identified")

            second_run = run_cli("run", one_person_video, check=False)
            assert second_run.returncode == 1
            assert "already running" in second_run.stderr

            status = json.loads(run_cli("status", "--json").stdout)
            assert (status["people"], status["cameras"][0]["state"]) == (1, "up")
            metrics_text = scrape_metrics(port)
            metrics = {
                (sample.name, *sample.labels.values()): sample.value
                for family in text_string_to_metric_families(metrics_text)
                for sample in family.samples
            }
            assert metrics["streamrec_camera_up", "door"] == 1
            assert metrics["streamrec_events_total", "identified"] >= 1
            assert "ORL" not in metrics_text

            for _ in range(20):  # drain the socket: while its queue is full, datagrams are lost
                wait_for_notification("WATCHDOG=1")
                if not select.select([systemd_socket], [], [], 0)[0]:
                    break
            daemon.reload_config(config)
            wait_for_notification("RELOADING=1")
            wait_for_notification("READY=1")
            assert daemon.stop() == 0
            wait_for_notification("STOPPING=1")
    assert daemon.wait_for_event("track_ended", track=identified.track).name == ENROLLED_NAME
    assert daemon.list_events()[-1].reason == "the daemon stopped"
    assert "No daemon is running" in run_cli("status", check=False).stderr


def test_a_suspended_worker_cannot_block_shutdown(one_person_video):
    with Daemon(
        build_camera_config(door=one_person_video) | {"daemon": {"hang_seconds": 600}}
    ) as daemon:
        daemon.wait_for_event("unknown")
        worker_pid = daemon.wait_for_worker_pid("door")
        os.kill(worker_pid, signal.SIGSTOP)
        assert daemon.stop() == 0
    assert has_exited(worker_pid)
    assert_valid_event_order(daemon.list_events())


@pytest.mark.parametrize("variant", [[], ["--devices"], ["--mqtt"]])
def test_the_unit_is_valid_and_hardened(variant, tmp_path):
    require_program("systemd-analyze")
    unit = tmp_path / "printed.service"
    unit.write_text(run_cli("systemd-unit", *variant).stdout)
    assert f"ExecStart={Path(sys.executable).parent}/streamrec " in unit.read_text()
    assert ("PrivateDevices=yes" in unit.read_text()) == (variant != ["--devices"])
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", unit], check=True)
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True
    )


def test_the_unit_and_other_commands_use_the_configs_models_dir(
    one_person_video, models_directory, tmp_path
):
    unit_variables = re.findall(r"(?m)^Environment=(\w+)=(.*)", run_cli("systemd-unit").stdout)
    offline_env = {
        "STREAMREC_MODELS_DIR": "",
        "HF_ENDPOINT": f"http://127.0.0.1:{find_free_port()}",
    }
    daemon = Daemon(
        build_camera_config(door=one_person_video) | {"models_dir": models_directory},
        env=offline_env,
    )

    def get_models_directory(*arguments, env):
        models = json.loads(run_cli(*arguments, "--json", env=env).stdout)
        return Path(models[0]["path"]).parent

    assert get_models_directory("models", env=offline_env | dict(unit_variables)) == Path(
        "/var/cache/streamrec/models"
    )
    for env in offline_env, offline_env | dict(unit_variables):
        assert (
            get_models_directory("models", "-c", daemon.config_file, "list", env=env)
            == models_directory
        )
    override_env = {"STREAMREC_MODELS_DIR": tmp_path}
    assert get_models_directory("-c", daemon.config_file, "models", env=override_env) == tmp_path
    with daemon:
        assert daemon.wait_for_event("track_started").camera == "door"
