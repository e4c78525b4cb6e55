"""`streamrec events`, `watch` and `keys`."""

import csv
import io
import json
import re
import subprocess
import time
from itertools import chain

import pytest
from click.testing import CliRunner

from streamrec.cli.main import main
from streamrec.store.gallery import Gallery
from streamrec.wire import CameraDown, to_map
from tests.support import start_cli, wait_until
from tests.support.publishing import (
    PublisherThread,
    make_camera_up_events,
    make_identified_event,
    make_visit_events,
)


def run_events(*arguments):
    return CliRunner().invoke(main, ["events", *arguments], catch_exceptions=False)


def list_seqs(*arguments):
    return [
        json.loads(line)["seq"] for line in run_events("--json", *arguments).stdout.splitlines()
    ]


def test_events_filters_by_time_camera_and_type(journal):
    journal.append_events(
        [
            *make_camera_up_events(1, time=time.time() - 7200),
            *make_visit_events("A", 1),
            *make_camera_up_events(1, "yard"),
        ]
    )
    assert list_seqs() == [1, 2, 3, 4, 5]
    assert list_seqs("--since", "1h") == [2, 3, 4, 5]
    assert list_seqs("--until", "1h") == [1]
    assert list_seqs("--camera", "door", "--type", "camera_up", "--type", "identified") == [1, 3]
    assert list_seqs("--camera", "door", "--limit", "2") == [3, 4]
    assert "later than" in run_events("--since", "1h", "--until", "2h").stderr


def test_events_finds_a_person_by_current_name(journal, state_directory):
    with Gallery(state_directory) as gallery:
        person_id = gallery.add_samples("Old", [], "").id
    journal.append_events(
        [*make_visit_events("Old", person_id), *make_visit_events("Other", person_id + 1)]
    )
    CliRunner().invoke(main, ["rename", "Old", "Zoë"])
    assert list_seqs("--person", "Zoe\N{COMBINING DIAERESIS}") == [2, 3]
    assert "Did you mean 'Zoë'" in run_events("--person", "Zoe").stderr


def test_table_shows_the_newest_rows_and_escapes_control_characters(journal):
    journal.append_events(
        [*make_camera_up_events(60), CameraDown(camera="door", time=1.0, reason="\x1b[2J\nforged")]
    )
    result = run_events()
    header, *rows = result.stdout.splitlines()
    assert header.split() == ["Seq", "Time", "Camera", "Event", "Details"]
    assert [int(row.split()[0]) for row in rows] == list(range(12, 62))
    assert rows[-1].endswith(r"\x1b[2J\nforged")
    assert "newest 50" in result.stderr


def test_csv_escapes_formulas(journal):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", 'O"Neil, 李']
    journal.append_events(
        make_identified_event(name, person_id, camera=name) for person_id, name in enumerate(names)
    )
    rows = list(csv.DictReader(io.StringIO(run_events("--csv").stdout)))
    expected = ["'=1+1", "'+1", "'-1", "'@SUM(A1)", 'O"Neil, 李']
    assert [row["name"] for row in rows] == [row["camera"] for row in rows] == expected
    assert (rows[0]["distance"], rows[0]["width"]) == ("0.5", "30")


def test_events_does_not_create_a_journal(state_directory):
    result = run_events("--json")
    assert (result.exit_code, result.stdout, state_directory.exists()) == (0, "", False)


def test_watch_waits_for_the_daemon_prints_and_resumes(tmp_path):
    publisher, pipes = PublisherThread(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    arguments = "watch", "--cursor", tmp_path / "cursor", "--type", "identified"
    with start_cli(*arguments, "--json", **pipes) as watch:
        try:
            assert "Waiting for a daemon" in watch.stderr.readline()
            with publisher:
                _, identified, _ = publisher.publish(*make_visit_events("First", 1))
                line = watch.stdout.readline()
                wait_until(lambda: (tmp_path / "cursor").read_text().strip().endswith(":3"))
        finally:
            watch.terminate()
    assert json.loads(line) == to_map(identified) | {"box": [1, 2, 30, 40]}
    assert watch.returncode == 0

    with publisher, start_cli(*arguments, **pipes) as watch:
        try:
            publisher.publish(*make_visit_events("Second", 2))
            assert "Second, distance 0.500" in watch.stdout.readline()
        finally:
            watch.terminate()


def test_events_csv_columns(journal):
    assert run_events("--csv").stdout.splitlines() == [
        "seq,time,type,camera,track,name,person,outcome,reason,zone,"
        "distance,threshold,samples,position,x,y,width,height"
    ]


def test_events_json_keys(journal):
    journal.append_events([make_identified_event("NAME", 3, time=1.5, zone="porch", position=0.5)])
    assert json.loads(run_events("--json").stdout) == {
        "v": 1,
        "seq": 1,
        "type": "identified",
        "time": 1.5,
        "camera": "door",
        "track": "t1",
        "box": [1, 2, 30, 40],
        "zone": "porch",
        "position": 0.5,
        "name": "NAME",
        "person": 3,
        "distance": 0.5,
        "threshold": 0.75,
        "samples": 4,
    }


def test_keys_list_json_keys(tmp_path):
    CliRunner().invoke(main, ["keys", "new", "tablet", "--out", str(tmp_path / "tablet.key")])
    [client] = json.loads(CliRunner().invoke(main, ["keys", "list", "--json"]).stdout)
    assert list(client) == ["name", "public_key", "made"]
    assert client["name"] == "tablet"
    assert client["public_key"] == json.loads((tmp_path / "tablet.key").read_text())["public_key"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("watch", "--camera --type --after --cursor --address --key --json"),
        ("events", "--since --until --person --camera --type -n --limit --json --csv"),
        ("mqtt", "--address --key"),
        ("keys new", "--out"),
        ("keys list", "--json"),
        ("keys revoke", ""),
    ],
)
def test_command_options(command, expected):
    help_text = CliRunner().invoke(main, [*command.split(), "--help"]).stdout
    options = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", help_text, re.MULTILINE)
    shared_options = {"", "-h", "--help", "-c", "--config", "--preset"}
    assert {*chain(*options)} - shared_options == set(expected.split())
