"""`streamrec check`."""

import json

from tests.daemon.helpers import build_camera_config
from tests.support import run_cli
from tests.support.daemon import Daemon


def test_check_opens_every_camera(rtsp_server, one_person_video, state_directory):
    daemon = Daemon(
        build_camera_config(
            door=rtsp_server.publish(one_person_video), wrong=rtsp_server.get_url("nowhere")
        )
    )
    result = run_cli("check", "--json", "--config", daemon.config_file, check=False)
    checks = {check["subject"]: check for check in json.loads(result.stdout)["checks"]}
    assert result.returncode == 1
    assert [name for name, check in checks.items() if not check["ok"]] == ["camera wrong"]
    assert "480×270" in checks["camera door"]["detail"]
    assert "no stream at that path" in checks["camera wrong"]["detail"]
    assert "haar, lbp" in run_cli("check", "--preset", "classic").stdout
    assert not state_directory.exists()


def test_check_fails_until_a_key_exists(tmp_path):
    daemon = Daemon({"publish": {"bind": "tcp://127.0.0.1:5556", "curve": True}})
    assert run_cli("check", "--config", daemon.config_file, check=False).returncode == 1
    run_cli("keys", "new", "tablet", "--out", tmp_path / "tablet.key")
    assert "1 allowed" in run_cli("check", "--config", daemon.config_file).stdout
