"""Commands create nothing by mistake, and leave no personal data outside the state directory."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from streamrec.demo import orl
from streamrec.store.backup import write_backup
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import NewSet
from streamrec.store.journal import Journal
from streamrec.store.staging import STAGING_PREFIX, create_staging_directory
from tests.support.commands import get_unprivileged_launcher, run_cli, start_cli
from tests.support.downloads import require_program
from tests.support.gallery import add_person, make_random_set
from tests.support.publishing import make_camera_up_events
from tests.support.waiting import wait_until


def fill_gallery(state_directory, size_megabytes):
    """Add incompressible crops. A few megabytes exceed SQLite's page cache."""
    [sample] = make_random_set(0).samples
    crops = (replace(sample.crop, jpeg=os.urandom(2**20)) for _ in range(size_megabytes))
    with Gallery(state_directory) as gallery:
        add_person(
            gallery, "Large", NewSet("photos", tuple(replace(sample, crop=crop) for crop in crops))
        )
        add_person(gallery, "Small", make_random_set(1))


def list_staging_directories(*directories):
    return [path for directory in directories for path in directory.glob(f"{STAGING_PREFIX}*")]


@pytest.mark.parametrize("exists", [False, True], ids=["missing", "empty"])
def test_no_command_that_only_reads_creates_a_store(state_directory, tmp_path, exists):
    if exists:
        state_directory.mkdir()
    [photo] = orl.save_photos(tmp_path, 5, [1])
    for command in ["people"], ["events"], ["identify", photo], ["check"], ["keys"]:
        run_cli(*command)
    for command in (
        ["events", "--person", "A"],
        ["rename", "A", "B"],
        ["forget", "A", "--yes"],
        ["backup", tmp_path / "backup.zip"],
        ["salvage"],
        ["status"],
    ):
        assert str(state_directory) in run_cli(*command, check=False).stderr, command
    assert run_cli("calibrate", check=False).returncode == 1
    assert list(state_directory.parent.rglob("*")) == [state_directory] * exists
    assert list(tmp_path.iterdir()) == [photo]


@pytest.mark.parametrize("has_empty_stores", [False, True])
def test_a_mistyped_state_directory_does_not_replace_a_backup(
    state_directory, tmp_path, has_empty_stores
):
    archive, mistyped_directory = tmp_path / "good.zip", tmp_path / "stat"
    fill_gallery(state_directory, 1)
    write_backup(state_directory, archive)
    original_bytes = archive.read_bytes()
    if has_empty_stores:
        Gallery(mistyped_directory).close()
        Journal(mistyped_directory).close()
    result = run_cli(
        "backup", archive, env={"STREAMREC_STATE_DIR": mistyped_directory}, check=False
    )
    assert (result.returncode, str(mistyped_directory) in result.stderr) == (1, True)
    assert archive.read_bytes() == original_bytes


def test_forget_writes_no_file_outside_the_state_directory(state_directory, tmp_path):
    fill_gallery(state_directory, 8)
    trace_path = tmp_path / "trace"
    strace = [
        require_program("strace"),
        "-f",
        "-y",
        "-e",
        "write,pwrite64",
        "-s",
        "0",
        "-o",
        trace_path,
    ]
    command = [sys.executable, "-B", "-m", "streamrec", "forget", "Small", "--yes"]
    subprocess.run(strace + command, check=True, capture_output=True)
    written_paths = set(re.findall(r"write(?:64)?\(\d+<(/[^>]*)>", trace_path.read_text()))
    assert ">(deleted)" in trace_path.read_text(), "VACUUM's temporary file was not observed"
    assert {Path(path).parent for path in written_paths} == {state_directory}


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("is_restore", [False, True], ids=["backup", "restore"])
def test_an_interrupted_command_leaves_no_copies(
    state_directory, tmp_path, is_restore, stop_signal
):
    archive, system_temp_directory = tmp_path / "backup.zip", tmp_path / "temp"
    system_temp_directory.mkdir()
    fill_gallery(state_directory, 1 if is_restore else 60)
    if is_restore:
        write_backup(state_directory, archive)
    arguments = ["backup", archive, *["--restore"] * is_restore]  # a restore waits at its prompt
    with start_cli(
        *arguments, env={"TMPDIR": system_temp_directory}, stdin=subprocess.PIPE
    ) as process:
        wait_until(
            lambda: any(
                (path / "gallery.db").exists() for path in list_staging_directories(state_directory)
            )
        )
        process.send_signal(stop_signal)
        assert process.wait() != 0
    if stop_signal == signal.SIGKILL:
        assert list_staging_directories(state_directory, tmp_path)
        run_cli("people")
    assert (
        list_staging_directories(state_directory, tmp_path)
        == list(system_temp_directory.iterdir())
        == []
    )
    assert archive.exists() == is_restore


def test_a_staging_directory_in_use_is_not_removed(state_directory, tmp_path):
    fill_gallery(state_directory, 1)
    with create_staging_directory(state_directory, tmp_path) as directory:
        run_cli("backup", tmp_path)
        assert directory.is_dir()


def test_a_read_only_state_directory_is_named_as_the_cause(state_directory, tmp_path):
    fill_gallery(state_directory, 1)
    [photo] = orl.save_photos(tmp_path, 5, [1])
    launcher = [*get_unprivileged_launcher(), sys.executable, "-m", "streamrec"]
    state_directory.chmod(0o550)
    try:
        for command in (
            ["run", photo],
            ["check"],
            ["people"],
            ["enroll", "A", photo],
            ["forget", "Small", "--yes"],
            ["keys", "new", "tablet", "--out", tmp_path / "key"],
            ["mqtt"],
        ):
            result = subprocess.run(launcher + command, capture_output=True, text=True, timeout=120)
            assert result.returncode == 1, command
            assert (
                f"{state_directory} is read-only for this user" in result.stdout + result.stderr
            ), command
    finally:
        state_directory.chmod(0o770)


@pytest.mark.parametrize("store_class", [Gallery, Journal])
@pytest.mark.parametrize("damage", ["deleted", "truncated"])
def test_a_lost_store_does_not_replace_a_backup(state_directory, tmp_path, store_class, damage):
    archive, path = tmp_path / "good.zip", state_directory / store_class.file_name
    fill_gallery(state_directory, 1)
    write_backup(state_directory, archive)
    with Journal(state_directory) as journal:
        journal.append_events(make_camera_up_events(1))
    write_backup(state_directory, archive)
    original_bytes = archive.read_bytes()
    path.unlink()
    if damage == "truncated":
        path.touch()
        assert "the file is empty" in run_cli("check", "--preset", "classic", check=False).stdout
    assert run_cli("backup", archive, check=False).returncode == 1
    assert archive.read_bytes() == original_bytes


def test_a_restore_over_a_read_only_store_changes_nothing(state_directory, tmp_path):
    fill_gallery(state_directory, 1)
    write_backup(state_directory, tmp_path / "backup.zip")
    with Journal(state_directory) as journal:
        journal.append_events(make_camera_up_events(1))
    (state_directory / Gallery.file_name).chmod(0o440)
    launcher = [*get_unprivileged_launcher(), sys.executable, "-m", "streamrec"]
    for command in ["backup", "--restore", tmp_path / "backup.zip", "--yes"], ["check"]:
        result = subprocess.run(launcher + command, capture_output=True, text=True)
        assert "gallery.db is read-only" in result.stdout + result.stderr
    with Journal(state_directory) as journal:
        assert journal.count_events() == 1
