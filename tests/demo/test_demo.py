import json
import re
import subprocess
import urllib.request

import psutil
import pytest

from streamrec.demo import scenario
from tests.support import find_free_port, run_cli, start_cli, wait_until
from tests.support.waiting import is_listening

ENROLLED_NAMES = list(map(scenario.format_subject_name, scenario.ENROLLED_SUBJECT_IDS))


@pytest.fixture
def environment(tmp_path):
    """Variables that point at empty directories, and at a config that must not be read."""
    (tmp_path / "tmp").mkdir()
    return {
        "TMPDIR": tmp_path / "tmp",
        "STREAMREC_STATE_DIR": tmp_path / "state",
        "STREAMREC_CONFIG": tmp_path / "missing.toml",
    }


def test_demo_reports_every_visit_correctly_and_leaves_no_files(environment, tmp_path):
    result = run_cli("demo", env=environment)
    assert "neural preset" in result.stderr
    assert len(re.findall(r"^ORL \d+ .* right *$", result.stdout, re.M)) == len(scenario.PEOPLE)
    assert list(tmp_path.rglob("*")) == [tmp_path / "tmp"]


def test_demo_falls_back_to_classic_without_the_models(environment, tmp_path):
    closed_endpoint = f"http://127.0.0.1:{find_free_port()}"
    offline = {"STREAMREC_MODELS_DIR": tmp_path / "models", "HF_ENDPOINT": closed_endpoint}
    result = run_cli("demo", "--json", env=environment | offline)
    assert result.stderr.splitlines()[0].endswith("using classic.")
    names = {json.loads(line).get("name") for line in result.stdout.splitlines()}
    assert names == {None, *ENROLLED_NAMES}
    assert list(tmp_path.rglob("*")) == [tmp_path / "tmp"]


def test_console_runs_until_terminated(environment, tmp_path):
    with start_cli("demo", "--console", env=environment, stderr=subprocess.PIPE) as demo:
        try:
            matches = (re.search(r":(\d+)/#token=(\S+)", line) for line in demo.stderr)
            port, token = next(filter(None, matches)).groups()
            wait_until(lambda: is_listening(int(port)))
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/api/people", headers={"Authorization": f"Bearer {token}"}
            )
            with urllib.request.urlopen(request) as response:
                assert ENROLLED_NAMES[0].encode() in response.read()
            [daemon] = psutil.Process(demo.pid).children()
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not daemon.is_running()
    assert list((tmp_path / "tmp").iterdir()) == []
