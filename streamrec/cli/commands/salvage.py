"""`streamrec salvage`."""

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import print_json, print_notice
from streamrec.cli.safeguards import exit_on_termination, require_confirmation, yes_option
from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.store.database import DamagedStoreError
from streamrec.store.erasure import finish_erasures
from streamrec.store.journal import Journal
from streamrec.store.salvage import SalvageResult, count_readable_events, salvage_journal


@click.command()
@yes_option
@json_option
@with_stores
def salvage(config: Config, is_confirmed: bool, as_json: bool) -> None:
    """Replace a damaged journal with the events that can still be read.

    Leave the daemon running: events that it could not journal wait in its memory.
    """
    exit_on_termination()
    try:
        with Journal(config.state_directory, "damaged") as journal:
            if not journal.database.exists:
                raise StreamrecError(f"There is no journal in {config.state_directory}.")
            if not is_confirmed:
                _confirm_loss(count_readable_events(journal))
        result = salvage_journal(config.state_directory)
    except DamagedStoreError:
        raise StreamrecError(
            f"No event in {config.state_directory / Journal.file_name} can be read. "
            "Stop the daemon, and restore a backup or delete the file."
        ) from None
    if reason := finish_erasures(config.state_directory):
        print_notice(f"An erasure is unfinished. {reason}")
    if as_json:
        print_json({"events": result.readable_count, "lost": result.lost_count})
    else:
        click.echo(
            f"Rebuilt the journal. Events: {result.readable_count}. Lost: {result.lost_count}."
        )


def _confirm_loss(result: SalvageResult) -> None:
    if result.lost_count:
        require_confirmation(
            f"Keep {result.readable_count} events, and drop {result.lost_count} damaged ones?"
        )
