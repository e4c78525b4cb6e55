"""`streamrec enroll`."""

import os
from pathlib import Path

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import create_progress_bar, escape_unprintable, print_json, print_notice
from streamrec.config import Config
from streamrec.enrolment.bulk_import import enrol_directories
from streamrec.enrolment.duplicates import find_duplicate_names
from streamrec.enrolment.media_files import collect_media_files, list_person_directories
from streamrec.enrolment.person import Enrolment, commit_enrolment, prepare_enrolment
from streamrec.errors import StreamrecError
from streamrec.imaging.image_io import is_image_file, is_video_file
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery


@click.command()
@click.argument("name", required=False)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--tree",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Enrol each subdirectory of DIR as one person.",
)
@click.option(
    "--keep-outliers",
    is_flag=True,
    help="Also accept faces that do not match the person's other photos.",
)
@json_option
@with_stores
def enroll(
    config: Config,
    name: str | None,
    paths: tuple[Path, ...],
    tree: Path | None,
    keep_outliers: bool,
    as_json: bool,
) -> None:
    """Enrol NAME from photos, videos or directories of them, or everyone in --tree.

    Enrolling a name again adds to that person. A running daemon loads the change automatically.
    """
    if tree and name is None:
        _enrol_tree(config, tree, keep_outliers, as_json)
    elif name is not None and paths and not tree:
        _enrol_person(config, name, paths, keep_outliers, as_json)
    else:
        raise click.UsageError("Give a NAME and at least one PATH, or else --tree DIR.")


def _enrol_person(
    config: Config, name: str, paths: tuple[Path, ...], keep_outliers: bool, as_json: bool
) -> None:
    if os.path.isfile(name) and (is_image_file(Path(name)) or is_video_file(Path(name))):  # noqa: PTH113
        raise StreamrecError(f"{escape_unprintable(name)} is a file. Give the person's name first.")
    media_files = collect_media_files(paths)
    plugins = _prepare_plugins(config)
    with Gallery(config.state_directory) as gallery, create_progress_bar() as progress_bar:
        tracked_files = progress_bar.track(media_files, description="Looking for faces")
        enrolment = prepare_enrolment(gallery, plugins, name, tracked_files, keep_outliers)
        commit_enrolment(gallery, plugins, enrolment)
        if enrolment.person:
            _print_duplicate_names(enrolment.person.id, gallery, plugins)
    _print_rejected_files(enrolment)
    if as_json:
        print_json(enrolment.to_dict())
    if enrolment.error:
        raise StreamrecError(escape_unprintable(enrolment.error))
    if not as_json:
        click.echo(escape_unprintable(_format_result(enrolment)))


def _enrol_tree(config: Config, root: Path, keep_outliers: bool, as_json: bool) -> None:
    directories = list_person_directories(root)
    plugins = _prepare_plugins(config)
    enrolments = enrol_directories(config.state_directory, plugins, directories, keep_outliers)
    summaries = []  # not the enrolments, whose crops would fill the memory
    enrolled_count = added_sample_count = 0
    with create_progress_bar() as progress_bar:
        for enrolment in progress_bar.track(enrolments, len(directories), description="Enrolling"):
            _print_rejected_files(enrolment)
            if enrolment.error:
                print_notice(enrolment.error)
            else:
                enrolled_count += 1
                added_sample_count += enrolment.added_sample_count
            summaries.append(enrolment.to_dict())
    if as_json:
        print_json(summaries)
    if not enrolled_count:
        raise StreamrecError(f"Nobody in {root} could be enrolled.")
    if not as_json:
        added = _format_sample_count(added_sample_count)
        click.echo(f"Enrolled {enrolled_count} of {len(directories)} people: {added} added.")


def _prepare_plugins(config: Config) -> Plugins:
    limit_library_threads()
    plugins = load_plugins(resolve_plugin_specs(config))
    plugins.fetch_models()
    return plugins


def _print_rejected_files(enrolment: Enrolment) -> None:
    # If the enrolment failed with one rejected file, its error already names that file.
    if enrolment.person or len(enrolment.rejected_files) > 1:
        for rejected_file in enrolment.rejected_files:
            print_notice(f"Left out {rejected_file}.")


def _print_duplicate_names(person_id: int, gallery: Gallery, plugins: Plugins) -> None:
    snapshot = gallery.read_snapshot(plugins.cache_key)
    for name in find_duplicate_names(person_id, snapshot, plugins.features):
        print_notice(
            f"This looks like {name}. A person enrolled under two names is identified as neither, "
            "so forget one."
        )


def _format_result(enrolment: Enrolment) -> str:
    assert enrolment.person
    if not enrolment.added_sample_count:
        return f"Nothing added: {enrolment.name} is already enrolled from those files."
    added = _format_sample_count(enrolment.added_sample_count)
    total_count, repeated_count = enrolment.person.sample_count, len(enrolment.repeated_files)
    suffix = f" {repeated_count} already enrolled." if repeated_count else ""
    return f"Enrolled {enrolment.name}: {added} added, {total_count} in all.{suffix}"


def _format_sample_count(count: int) -> str:
    return f"{count} sample{'' if count == 1 else 's'}"
