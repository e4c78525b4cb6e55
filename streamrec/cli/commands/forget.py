"""`streamrec forget`."""

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import escape_unprintable, print_json, print_notice
from streamrec.cli.safeguards import require_confirmation, yes_option
from streamrec.config import Config
from streamrec.store.gallery import Gallery
from streamrec.store.people import forget_person


@click.command()
@click.argument("name")
@yes_option
@json_option
@with_stores
def forget(config: Config, name: str, is_confirmed: bool, as_json: bool) -> None:
    """Erase a person's name, crops and features from the gallery, the journal and the disk.

    A running daemon stops naming them. Earlier backups still hold them, but restoring one
    here does not bring them back.
    """
    with Gallery(config.state_directory, "existing") as gallery:
        person = gallery.get_person_by_name(name)
    if not is_confirmed:
        require_confirmation(f"Erase {person.name} permanently?")
    if reason := forget_person(config.state_directory, person.id):
        print_notice(
            f"The erasure is recorded, but unfinished. {reason} That store may still show them. "
            "The daemon, or the next command, finishes it as soon as it can."
        )
    if as_json:
        print_json({"id": person.id, "samples": person.sample_count, "finished": reason is None})
    elif reason is None:
        click.echo(escape_unprintable(f"Forgot {person.name}."))
