"""Options and helpers shared by the commands that read events."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from streamrec.cli.output import print_notice
from streamrec.config import Config
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.wire.events import JOURNALLED_EVENT_CLASSES

type_option = click.option(
    "--type",
    "types",
    type=click.Choice(
        [event_class.type for event_class in JOURNALLED_EVENT_CLASSES], case_sensitive=False
    ),
    metavar="TYPE",
    multiple=True,
    help="Only events of this type, such as identified or unknown. Repeatable.",
)
address_option = click.option("--address", help="The daemon's address. [default: from the config]")
key_option = click.option(
    "--key", "key_file", type=click.Path(path_type=Path), help="A file from `streamrec keys new`."
)


def resolve_daemon_address(config: Config, address: str | None, key_file: Path | None) -> str:
    if address:
        return address
    if key_file and config.publish.tcp_address:
        return str(config.publish.tcp_address).replace("*", "127.0.0.1")
    return str(config.publish.get_keyless_address(config.state_directory))


def check_camera_names(config: Config, names: Iterable[str]) -> None:
    """Only warn of a name not in the config: it may be a removed camera, or one given to `run`."""
    for name in names:
        if not name.isprintable():
            raise StreamrecError(f"{name!r} is not a camera name: it has unprintable characters.")
        if config.cameras and name not in config.cameras:
            suggestion = format_suggestion(name, config.cameras)
            print_notice(f"The config has no camera called {name!r}. {suggestion}")


@contextmanager
def handle_stop_signals() -> Iterator[None]:
    """On SIGINT or SIGTERM, unwind the stack and leave the block without an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
