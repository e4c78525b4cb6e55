"""`streamrec backup`."""

import time
from pathlib import Path

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import escape_unprintable, print_json, print_notice
from streamrec.cli.safeguards import (
    exit_on_termination,
    ignore_termination,
    require_confirmation,
    yes_option,
)
from streamrec.config import Config
from streamrec.daemon.lock import lock_state_directory
from streamrec.store.backup import count_contents, write_backup
from streamrec.store.restore import has_stored_data, restore_stores, unpack_backup


@click.command()
@click.argument("archive", metavar="FILE", type=click.Path(path_type=Path))
@click.option(
    "--restore", "is_restore", is_flag=True, help="Replace the gallery and the journal with FILE's."
)
@click.option(
    "--include-forgotten", is_flag=True, help="Also restore people who have been forgotten since."
)
@yes_option
@json_option
@with_stores
def backup(
    config: Config,
    archive: Path,
    is_restore: bool,
    include_forgotten: bool,
    is_confirmed: bool,
    as_json: bool,
) -> None:
    """Copy the gallery and the journal into FILE, also while the daemon runs.

    If FILE is a directory, a dated file is created in it. To --restore, stop the daemon first.
    """
    if include_forgotten and not is_restore:
        raise click.UsageError("--include-forgotten needs --restore.")
    exit_on_termination()
    state_directory = config.state_directory
    if is_restore:
        omitted_count = _restore_backup(archive, state_directory, include_forgotten, is_confirmed)
        counts, extra_fields = count_contents(state_directory), {"forgotten": omitted_count}
        summary = f"Restored {archive} into {state_directory}."
    else:
        if archive.is_dir():
            archive /= time.strftime("streamrec-%Y%m%d-%H%M%S.zip")
        result = write_backup(state_directory, archive)
        counts, extra_fields = result.counts, {}
        summary = f"Wrote {archive}."
        if result.damage_warning:
            print_notice(f"Warning: {result.damage_warning}")
    if as_json:
        print_json(
            {
                "file": escape_unprintable(archive),
                "people": counts.person_count,
                "events": counts.event_count,
                **extra_fields,
            }
        )
    else:
        totals = f"People: {counts.person_count}. Events: {counts.event_count}."
        click.echo(escape_unprintable(f"{summary} {totals}"))


def _restore_backup(
    archive: Path, state_directory: Path, include_forgotten: bool, is_confirmed: bool
) -> int:
    """Return the number of forgotten people who were omitted."""
    with (
        lock_state_directory(state_directory),
        unpack_backup(archive, state_directory) as staging_directory,
    ):
        if not is_confirmed and has_stored_data(state_directory):
            require_confirmation(f"Replace the people and the events in {state_directory}?")
        ignore_termination()  # an exit between the two stores would leave them inconsistent
        omitted_count = restore_stores(
            staging_directory, state_directory, include_forgotten=include_forgotten
        )
    if omitted_count:
        print_notice(
            f"Forgotten people left out: {omitted_count}. --include-forgotten restores them too."
        )
    return omitted_count
