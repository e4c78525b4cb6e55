import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from streamrec.wire import Unknown
from tests.support import wait_until
from tests.support.downloads import CACHE_DIRECTORY, report_missing_dependency
from tests.support.publishing import make_camera_up_events, make_track_event, make_visit_events

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "docs" / "examples"
NODE_PACKAGES = "zeromq@6", "@msgpack/msgpack@3"


@contextmanager
def start_example(directory, *command):
    """Yield a function that returns the lines printed so far."""
    output_file = directory / "output"
    with (
        output_file.open("w") as file,
        subprocess.Popen(command, cwd=directory, stdout=file) as process,
    ):
        try:
            yield lambda: output_file.read_text("utf-8").splitlines()
        finally:
            process.kill()


@pytest.fixture
def node_project(tmp_path):
    if not shutil.which("npm"):
        report_missing_dependency("needs Node.js and npm")
    prefix = CACHE_DIRECTORY / "node"
    with FileLock(CACHE_DIRECTORY / "node.lock"):
        if not (prefix / "installed").exists():
            command = ["npm", "install", "--prefix", prefix, "--no-audit", "--no-fund"]
            quiet_flags = ["--no-package-lock", "--no-update-notifier"]
            result = subprocess.run([*command, *quiet_flags, *NODE_PACKAGES], capture_output=True)
            if result.returncode:
                report_missing_dependency(f"npm could not install zeromq: {result.stderr.decode()}")
            (prefix / "installed").touch()
    (tmp_path / "node_modules").symlink_to(prefix / "node_modules")
    shutil.copy(EXAMPLES_DIRECTORY / "client.mjs", tmp_path)
    return tmp_path


@pytest.mark.parametrize("example", ["client.py", "client_asyncio.py", "bare_pyzmq.py"])
def test_python_example_prints_a_name(example, publisher, address, tmp_path):
    with start_example(
        tmp_path, sys.executable, EXAMPLES_DIRECTORY / example, address
    ) as read_lines:
        wait_until(lambda: publisher.publish(*make_visit_events("Zoë", 1)) and read_lines())
        assert read_lines()[0] == "Zoë is at door"


def test_open_tracks_example_prints_only_the_current_state(publisher, address, tmp_path):
    example = EXAMPLES_DIRECTORY / "open_tracks.py"
    *open_events, end_event = make_visit_events("Zoë", 2, track="t2")
    publisher.publish(*make_visit_events("Past visitor", 1), *open_events)
    with start_example(tmp_path, sys.executable, example, address) as read_lines:
        wait_until(read_lines)
        publisher.publish(make_track_event(Unknown, "t3", "yard", samples=5))
        wait_until(lambda: len(read_lines()) == 2)
        publisher.publish(end_event)
        wait_until(lambda: len(read_lines()) == 3)
        assert read_lines() == [
            "In view: Zoë at door",
            "In view: Zoë at door, unknown at yard",
            "In view: unknown at yard",
        ]


def test_reducer_snippet_in_the_docs_runs(publisher, capsys):
    page = (EXAMPLES_DIRECTORY.parent / "subscribing.md").read_text("utf-8")
    snippet = re.search(r"### Track state\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
    publisher.publish(*make_visit_events("Zoë", 1), make_track_event(Unknown, "t2", samples=5))
    exec(snippet, {})
    assert capsys.readouterr().out == "door Zoë ended\ndoor unknown in view\n"


def test_node_example_replays_streams_and_recovers_a_gap(publisher, address, node_project):
    assert " ".join(NODE_PACKAGES) in (EXAMPLES_DIRECTORY / "client.mjs").read_text()
    publisher.publish(
        *make_visit_events("Zoë", 1),
        *make_camera_up_events(600),
        *make_visit_events("Second page", 2),
    )
    with start_example(node_project, "node", "client.mjs", address, "0") as read_lines:
        wait_until(lambda: len(read_lines()) == 2)
        publisher.publish(*make_visit_events("Live", 3))
        publisher.stop()
        publisher.start()
        publisher.publish(*make_visit_events("Before it reconnects", 4))
        wait_until(lambda: len(read_lines()) >= 4)
        names = ["Zoë", "Second page", "Live", "Before it reconnects"]
        assert read_lines() == [f"{name} is at door" for name in names]
