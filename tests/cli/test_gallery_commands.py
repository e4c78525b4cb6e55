"""`enroll`, `people`, `rename` and `forget`, run as processes."""

import json
import os
import resource
import subprocess

import numpy as np
import psutil

from streamrec.demo import orl
from streamrec.enrolment.person import enrol_person
from tests.support.commands import run_cli, start_cli
from tests.support.gallery import add_person, save_image
from tests.support.waiting import wait_until


def test_enrol_rename_list_and_forget_a_person(tmp_path):
    photos = orl.save_photos(tmp_path, 5, [1, 2])
    assert "2 samples added" in run_cli("enroll", "Zoe\u0308", *photos).stdout
    run_cli("rename", "Zo\u00eb", "[b]A/B")
    [person] = json.loads(run_cli("people", "--json").stdout)
    assert (person["id"], person["name"], person["samples"]) == (1, "[b]A/B", 2)
    assert "[b]A/B" in run_cli("people").stdout
    run_cli("forget", "[b]A/B", input="y\n")
    assert json.loads(run_cli("people", "--json").stdout) == []


def test_an_error_is_one_line_and_leaves_the_gallery_unchanged(gallery, tmp_path):
    add_person(gallery, "Alexandra")
    [valid_photo], revision = orl.save_photos(tmp_path, 5, [1]), gallery.get_revision()
    blank_photo = save_image(tmp_path / "blank.png", np.zeros((99, 99, 3), np.uint8))
    for command, expected_message in [
        (["enroll", "A", valid_photo, tmp_path / "missing.jpg"], "missing.jpg"),
        (["enroll", "A", blank_photo], "blank.png: no face was found"),
        (["enroll", "--tree", tmp_path], "has no subdirectories"),
        (["rename", "Alexandr", "B"], "Did you mean 'Alexandra'?"),
        (["forget", "Alexandra"], "pass --yes"),
    ]:
        result = run_cli(*command, check=False, input="")
        [line] = result.stderr.splitlines()
        assert (result.returncode, expected_message in line) == (1, True), line
    assert gallery.get_revision() == revision


def test_a_full_disk_leaves_the_gallery_unchanged(gallery, neural_plugins, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    photos = orl.save_photos(tmp_path, 5, range(1, 11))
    enrol_person(gallery, neural_plugins, "A", photos[:1])
    result = run_cli("enroll", "B", *photos, check=False, preexec_fn=limit_file_size)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "gallery.db" in line) == (1, True)
    assert [person.name for person in gallery.list_people()] == ["A"]


def test_tree_enrolment_continues_after_invalid_directories(gallery, tmp_path):
    orl.save_photos(tmp_path / "Ada", 5, [1, 2])
    orl.save_photos(tmp_path / "ada", 10, [1])
    orl.save_photos(tmp_path / "bad\x07name", 11, [1])
    orl.save_photos(tmp_path / "Zoe\u0308", 6, [1])
    orl.save_photos(tmp_path / "Zo\u00eb", 6, [1, 2])
    orl.save_photos(tmp_path / os.fsdecode(b"latin \xe9"), 12, [1])
    (tmp_path / "Empty").mkdir()
    (tmp_path / ".git").mkdir()
    (tmp_path / "README.txt").touch()
    result = run_cli("enroll", "--tree", tmp_path, "--json")
    assert [(person.name, person.sample_count) for person in gallery.list_people()] == [
        ("Ada", 2),
        ("Zoë", 2),
    ]
    failed_names = [summary["name"] for summary in json.loads(result.stdout) if summary["error"]]
    assert failed_names == ["Empty", "ada", "bad\x07name", "latin \\xe9"]
    assert len(result.stderr.splitlines()) == 4


def write_photo_tree(directory, person_count):
    for index in range(person_count):
        orl.save_photos(directory / f"{index:02}", orl.SUBJECT_IDS[index % 13], [1, 2, 3])
    return directory


def test_a_killed_enrolment_leaves_no_partial_person_and_can_be_rerun(
    gallery, neural_plugins, tmp_path
):
    with start_cli(
        "enroll", "--tree", write_photo_tree(tmp_path, 12), stderr=subprocess.DEVNULL
    ) as process:
        wait_until(gallery.count_people)
        workers = psutil.Process(process.pid).children()
        process.kill()
    wait_until(lambda: not any(map(is_alive, workers)), description="the workers to end")
    assert {
        len(enrolled_set.samples)
        for enrolled_set in gallery.read_snapshot(neural_plugins.cache_key)
    } == {3}
    run_cli("enroll", "--tree", tmp_path)
    assert [person.sample_count for person in gallery.list_people()] == [3] * 12


def test_everyone_is_enrolled_after_a_worker_is_killed(gallery, tmp_path):
    with start_cli(
        "enroll", "--tree", write_photo_tree(tmp_path, 12), stdout=subprocess.PIPE
    ) as process:
        wait_until(gallery.count_people)
        children = psutil.Process(process.pid).children()
        next(child for child in children if "spawn_main" in " ".join(child.cmdline())).kill()
        assert "12 of 12" in process.communicate()[0]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_common_usage_mistakes_get_a_hint(tmp_path):
    photos = orl.save_photos(tmp_path / "photos", 5, range(1, 5))
    assert "name first" in run_cli("enroll", *photos, check=False).stderr
    assert "Did you mean 'enroll'" in run_cli("enrol", check=False).stderr
    assert not run_cli("enroll", "ORL 5", *photos).stderr
    assert "looks like ORL 5" in run_cli("enroll", "Five", *photos[1:]).stderr
