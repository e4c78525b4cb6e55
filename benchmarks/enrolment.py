"""Measures how enrolment and the gallery's commands scale, and subject selection's accuracy."""

import json
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import common
from benchmarks.population import SAMPLES_PER_PERSON, fill_gallery, format_person_name
from streamrec.config import Config
from streamrec.enrolment.candidates import FaceCandidate, find_photo_candidates
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.enrolment.subject_selection import select_subjects
from streamrec.imaging.image_io import read_image
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery
from tests.support.commands import run_cli

IMPOSTORS_PER_PERSON = 4


def time_command(state_directory: Path, *args: object) -> tuple[float, float, str]:
    """Return the command's wall seconds, CPU seconds and stdout."""

    def read_child_cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_time, start_cpu_seconds = time.perf_counter(), read_child_cpu_seconds()
    result = run_cli(*args, env={"STREAMREC_STATE_DIR": state_directory}, timeout=900)
    return (
        time.perf_counter() - start_time,
        read_child_cpu_seconds() - start_cpu_seconds,
        result.stdout,
    )


def measure_tree_enrolment(
    lfw_directory: Path, temporary_directory: Path
) -> Iterator[list[object]]:
    directories = sorted(lfw_directory.glob("single/*")) + sorted(lfw_directory.glob("few/*"))
    directories = random.Random(0).sample(directories, 1000)
    for person_count in (1, 100, 1000):
        tree = temporary_directory / f"tree of {person_count}"
        tree.mkdir()
        for directory in directories[:person_count]:
            (tree / directory.name).symlink_to(directory.absolute())
        seconds, cpu_seconds, output = time_command(
            temporary_directory / str(person_count), "enroll", "--tree", tree, "--json"
        )
        photo_count = sum(
            len(list(directory.iterdir())) for directory in directories[:person_count]
        )
        enrolled_count = sum(not summary["error"] for summary in json.loads(output))
        yield [
            person_count,
            photo_count,
            enrolled_count,
            f"{seconds:.1f}",
            f"{cpu_seconds:.1f}",
            f"{cpu_seconds / seconds:.1f}",
        ]


def measure_gallery_commands(
    plugins: Plugins, temporary_directory: Path, photo: Path
) -> Iterator[list[object]]:
    for person_count in (1000, 10_000):
        state_directory = temporary_directory / f"gallery of {person_count}"
        archive = temporary_directory / "backup.zip"
        fill_gallery(state_directory, plugins, person_count)
        with Gallery(state_directory) as gallery:
            load_seconds, _ = common.measure_cpu_time(lambda: load_snapshot(gallery, plugins))
        megabytes = (state_directory / "gallery.db").stat().st_size >> 20
        commands: list[list[object]] = [
            ["people"],
            ["enroll", "Newcomer", photo],
            ["rename", format_person_name(1), "Renamed"],
            ["forget", "Renamed", "--yes"],
            ["backup", archive],
            ["backup", "--restore", archive, "--yes"],
        ]
        seconds = [time_command(state_directory, *command)[0] for command in commands]
        yield [person_count, megabytes, *(f"{value:.2f}" for value in [load_seconds, *seconds])]


def measure_subject_selection(lfw_directory: Path, plugins: Plugins) -> Iterator[list[object]]:
    """Count accepted photos: each person's own, and then one impostor's added to them."""
    files_by_person = [
        [
            find_photo_candidates(read_image(path), plugins, "")
            for path in sorted(directory.iterdir())
        ]
        for directory in sorted(lfw_directory.glob("few/*"))
    ]
    generator = random.Random(0)

    def check_acceptance(files: list[list[FaceCandidate]]) -> list[bool]:
        selections = select_subjects(files, [], plugins.features, keep_outliers=False)
        return [isinstance(selection, FaceCandidate) for selection in selections]

    def draw_impostor_file(own_files: list[list[FaceCandidate]]) -> list[FaceCandidate]:
        others = [files for files in files_by_person if files is not own_files]
        return generator.choice(generator.choice(others))

    for label, photo_count in [("1", 1), ("2", 2), ("4 to 9", None)]:
        genuine = [
            is_accepted
            for files in files_by_person
            for is_accepted in check_acceptance(files[:photo_count])
        ]
        impostor = [
            check_acceptance([*files[:photo_count], draw_impostor_file(files)])[-1]
            for files in files_by_person * IMPOSTORS_PER_PERSON
        ]
        yield [label, *(f"{sum(results)} of {len(results)}" for results in (genuine, impostor))]


def main() -> None:
    lfw_directory = common.create_data_parser(__doc__).parse_args().data / "lfw"
    limit_library_threads()
    plugins = load_plugins(resolve_plugin_specs(Config()))
    with tempfile.TemporaryDirectory() as directory:
        common.print_table(
            "enroll --tree (target: every core, and 10x the people in at most 10x the time)",
            ["People", "Photos", "Enrolled", "Seconds", "CPU seconds", "Cores used"],
            measure_tree_enrolment(lfw_directory, Path(directory)),
        )
        common.print_table(
            f"Seconds, with {SAMPLES_PER_PERSON} samples per person "
            "(target: loading 10,000 in under 1 s)",
            ["People", "MB", "Load", "people", "enroll", "rename", "forget", "backup", "restore"],
            measure_gallery_commands(
                plugins, Path(directory), min(lfw_directory.glob("single/*/*"))
            ),
        )
    common.print_table(
        "Which photos are taken",
        ["Photos of the person", "Their own", "One of someone else"],
        measure_subject_selection(lfw_directory, plugins),
    )


if __name__ == "__main__":
    main()
