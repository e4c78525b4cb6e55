"""The simulated workers replace a module attribute by name, which no type checker verifies."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks import simulated_workers
from tests.support import find_free_port, wait_until
from tests.support.daemon import Daemon


def test_daemon_journals_the_simulated_events():
    daemon = Daemon({"cameras": {"door": {"url": f"rtsp://127.0.0.1:{find_free_port()}/"}}})
    arguments = ["-m", simulated_workers.__name__, "run", "--config", daemon.config_file]
    environment = os.environ | {"PYTHONPATH": str(Path(simulated_workers.__file__).parents[1])}
    with subprocess.Popen([sys.executable, *arguments], env=environment) as process:
        try:
            wait_until(lambda: daemon.get_newest_seq() >= simulated_workers.EVENTS_PER_CAMERA)
        finally:
            process.terminate()
    assert len(daemon.list_events("identified")) == simulated_workers.TRACKS_PER_CAMERA
