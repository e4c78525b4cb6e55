"""`streamrec people`."""

from datetime import datetime

import click

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import print_json, print_notice, print_table
from streamrec.config import Config
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import Person


@click.command()
@json_option
@with_stores
def people(config: Config, as_json: bool) -> None:
    """List the enrolled people."""
    with Gallery(config.state_directory, "existing") as gallery:
        enrolled_people = gallery.list_people()
    if as_json:
        print_json([person.to_dict() for person in enrolled_people])
    elif enrolled_people:
        print_table(("Id", "Name", "Samples", "Sets", "Enrolled"), map(_build_row, enrolled_people))
    else:
        print_notice(
            f"Nobody is enrolled yet in {config.state_directory}. "
            "Start with: streamrec enroll NAME PATH..."
        )


def _build_row(person: Person) -> tuple[object, ...]:
    enrolment_date = datetime.fromtimestamp(person.enrolment_time).date()
    return person.id, person.name, person.sample_count, person.set_count, enrolment_date
