"""`streamrec watch`."""

from pathlib import Path

import click

from streamrec.cli.event_options import (
    address_option,
    check_camera_names,
    handle_stop_signals,
    key_option,
    resolve_daemon_address,
    type_option,
)
from streamrec.cli.event_output import format_event_line
from streamrec.cli.options import json_option, with_config
from streamrec.cli.output import print_json, print_notice
from streamrec.config import Config
from streamrec.wire import Expired, Reset, Subscriber, to_map

RECEIVE_TIMEOUT_SECONDS = 1.5


@click.command()
@click.option(
    "--camera",
    "cameras",
    metavar="NAME",
    multiple=True,
    help="Only this camera's events. Repeatable.",
)
@type_option
@click.option("--after", metavar="SEQ", help="Start after this event. 0 is the whole journal.")
@click.option(
    "--cursor",
    "cursor_file",
    type=click.Path(path_type=Path),
    help="Save the cursor in this file, and resume from it.",
)
@address_option
@key_option
@json_option
@with_config
def watch(
    config: Config,
    cameras: tuple[str, ...],
    types: tuple[str, ...],
    after: str | None,
    cursor_file: Path | None,
    address: str | None,
    key_file: Path | None,
    as_json: bool,
) -> None:
    """Print events as they happen, each once and in order, until Ctrl-C."""
    check_camera_names(config, cameras)
    address = resolve_daemon_address(config, address, key_file)
    subscriber = Subscriber(
        address,
        cameras=cameras or None,
        types=types or None,
        after=after,
        cursor_file=cursor_file,
        key=key_file,
    )
    camera_width = max(map(len, cameras or config.cameras), default=0)
    was_connected = None
    with handle_stop_signals(), subscriber:
        while True:
            event = subscriber.receive(RECEIVE_TIMEOUT_SECONDS)
            if subscriber.connected != was_connected:
                was_connected = subscriber.connected
                status = "Watching" if was_connected else "Waiting for a daemon at"
                print_notice(f"{status} {address}")
            if isinstance(event, Expired | Reset):
                print_notice(str(event))
            elif event and as_json:
                print_json(to_map(event))
            elif event:
                camera_width = max(camera_width, len(event.camera))
                click.echo(format_event_line(to_map(event), camera_width))
