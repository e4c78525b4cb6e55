"""`streamrec events`."""

from dataclasses import replace
from datetime import datetime

import click

from streamrec.cli.event_options import check_camera_names, type_option
from streamrec.cli.event_output import write_csv, write_json, write_table
from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import print_notice
from streamrec.cli.time_parsing import parse_timestamp
from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.store.event_filter import EventFilter
from streamrec.store.journal import Journal

DEFAULT_TABLE_ROW_COUNT = 50


@click.command()
@click.option("--since", metavar="TIME", help="Such as 2h, yesterday, 14:30 or 2026-05-17.")
@click.option("--until", metavar="TIME", help="As for --since. A date includes that whole day.")
@click.option("--person", "person_name", metavar="NAME", help="Only events that name this person.")
@click.option("--camera", metavar="NAME", help="Only this camera's events.")
@type_option
@click.option(
    "-n", "--limit", type=click.IntRange(1, 10**15), metavar="N", help="Only the newest N events."
)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@with_stores
def events(
    config: Config,
    since: str | None,
    until: str | None,
    person_name: str | None,
    camera: str | None,
    types: tuple[str, ...],
    limit: int | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """List past events, oldest first, whether or not the daemon is running.

    A table with neither --since nor --limit shows the newest 50. JSON and CSV have no limit.
    """
    if as_json and as_csv:
        raise StreamrecError("Give --json or --csv, not both.")
    check_camera_names(config, [camera] if camera else [])
    now = datetime.now()
    start_time = parse_timestamp(since, now) if since else None
    end_time = parse_timestamp(until, now, is_end=True) if until else None
    if start_time is not None and end_time is not None and start_time > end_time:
        raise StreamrecError(f"--since {since!r} is later than --until {until!r}.")
    event_filter = EventFilter(
        since=start_time,
        until=end_time,
        person_id=_get_person_id(config, person_name) if person_name else None,
        camera=camera,
        types=types or None,
    )
    write_events = write_json if as_json else write_csv if as_csv else write_table
    max_count = limit or (None if as_json or as_csv or since else DEFAULT_TABLE_ROW_COUNT)
    with Journal(config.state_directory, "existing") as journal:
        event_filter = replace(event_filter, before_seq=journal.get_metadata().newest_seq + 1)
        last_omitted_seq = (
            journal.find_seq_before_newest(event_filter, max_count) if max_count else 0
        )
        write_events(journal.scan_events(replace(event_filter, after_seq=last_omitted_seq)))
    if not journal.database.exists:
        print_notice(f"There is no journal in {config.state_directory} yet.")
    if last_omitted_seq and not limit:
        print_notice(f"These are the newest {max_count}. Use --since or --limit for more.")


def _get_person_id(config: Config, name: str) -> int:
    from streamrec.store.gallery import Gallery  # loads NumPy, which other queries do not need

    with Gallery(config.state_directory, "existing") as gallery:
        return gallery.get_person_by_name(name).id
