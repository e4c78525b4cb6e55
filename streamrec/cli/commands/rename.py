"""`streamrec rename`."""

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import escape_unprintable, print_json
from streamrec.config import Config
from streamrec.store.gallery import Gallery
from streamrec.store.people import rename_person


@click.command()
@click.argument("name")
@click.argument("new_name")
@json_option
@with_stores
def rename(config: Config, name: str, new_name: str, as_json: bool) -> None:
    """Change a person's name, in past events too. Their id stays the same."""
    with Gallery(config.state_directory, "existing") as gallery:
        person = gallery.get_person_by_name(name)
    renamed_person = rename_person(config.state_directory, person.id, new_name)
    if as_json:
        print_json(renamed_person.to_dict())
    else:
        click.echo(escape_unprintable(f"Renamed {person.name} to {renamed_person.name}."))
