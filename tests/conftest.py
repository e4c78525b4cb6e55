"""Fixtures for all tests. Plain helpers are in `tests.support`."""

import tempfile
from pathlib import Path

import hypothesis
import pytest

from streamrec.config import Config
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery
from streamrec.store.journal import Journal
from tests.support import downloads
from tests.support.rtsp import RtspServer

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def models_directory(tmp_path_factory):
    """Isolate the tests from the user's config and state, and yield the models' directory."""
    limit_library_threads()
    directory = downloads.ensure_models_directory()
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STREAMREC_CONFIG", raising=False)
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        patch.setenv("STREAMREC_STATE_DIR", str(home / "state"))
        patch.setenv("STREAMREC_MODELS_DIR", str(directory))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield directory


@pytest.fixture(autouse=True)
def state_directory(models_directory, monkeypatch):
    """An empty state directory for each test, with a path short enough for ipc sockets."""
    with tempfile.TemporaryDirectory(prefix="sr", ignore_cleanup_errors=True) as parent:
        directory = Path(parent) / "state"
        monkeypatch.setenv("STREAMREC_STATE_DIR", str(directory))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(Path(parent) / "config"))
        yield directory


@pytest.fixture(scope="session")
def neural_plugins(models_directory):
    return load_plugins(resolve_plugin_specs(Config(preset="neural")))


@pytest.fixture(scope="session")
def classic_plugins():
    return load_plugins(resolve_plugin_specs(Config(preset="classic")))


@pytest.fixture
def rtsp_server(tmp_path_factory):
    """A running RTSP server. Make an RtspServer yourself for a password or TLS."""
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.fixture
def gallery(state_directory):
    with Gallery(state_directory) as gallery:
        yield gallery


@pytest.fixture
def journal(state_directory):
    with Journal(state_directory) as journal:
        yield journal
