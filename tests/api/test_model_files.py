"""Model downloads, from a mock hub on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streamrec.errors import StreamrecError
from streamrec_plugins.detectors.yunet import WEIGHTS
from tests.support import find_free_port, run_cli
from tests.support.downloads import MODEL_FILES

WEIGHTS_URL_PATH = f"/{WEIGHTS.repository}/resolve/main/{WEIGHTS.name}"


class HubRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        self.send_response(403 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def download_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMREC_MODELS_DIR", str(tmp_path / "models"))
    return tmp_path / "models"


@pytest.fixture
def hub(models_directory, download_directory, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        server.requests = []
        server.files = {
            f"/{file.repository}/resolve/main/{file.name}": (
                models_directory / file.name
            ).read_bytes()
            for file in MODEL_FILES
        }
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}/")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once(hub, download_directory):
    assert WEIGHTS.fetch().read_bytes() == hub.files[WEIGHTS_URL_PATH]
    WEIGHTS.fetch()
    assert hub.requests == [WEIGHTS_URL_PATH]
    assert list(download_directory.iterdir()) == [download_directory / WEIGHTS.name]


def test_downloaded_file_has_default_permissions(hub, tmp_path):
    (tmp_path / "new").touch()
    assert WEIGHTS.fetch().stat().st_mode == (tmp_path / "new").stat().st_mode


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "the hub answered 403"), (b"<html>Log in", "wrong SHA-256")]
)
def test_bad_response_writes_nothing_and_lists_the_fixes(hub, download_directory, body, cause):
    hub.files[WEIGHTS_URL_PATH] = body
    with pytest.raises(StreamrecError, match=f"{cause}.*STREAMREC_MODELS_DIR.*classic"):
        WEIGHTS.fetch()
    assert not download_directory.exists()


def test_unreachable_hub_gives_a_one_line_error(download_directory):
    process = run_cli(
        "models",
        "download",
        env={"HF_ENDPOINT": f"http://127.0.0.1:{find_free_port()}"},
        check=False,
    )
    assert process.returncode == 1
    assert "cannot be reached" in process.stderr.splitlines()[-1]


def test_damaged_file_is_rejected_but_not_deleted(hub, download_directory):
    WEIGHTS.fetch().write_bytes(b"truncated")
    with pytest.raises(StreamrecError, match="is damaged"):
        WEIGHTS.fetch()
    assert WEIGHTS.path.read_bytes() == b"truncated"


def test_the_command_lists_and_downloads(hub):
    def read_states(*args):
        rows = json.loads(run_cli("models", *args, "--json").stdout)
        return {row["plugin"]: row["state"] for row in rows}

    assert read_states() == {"yunet": "missing", "sface": "missing"}
    assert hub.requests == []
    assert read_states("download") == {"yunet": "ready", "sface": "ready"}
    WEIGHTS.path.write_bytes(b"")
    assert "damaged" in run_cli("models", "list").stdout
