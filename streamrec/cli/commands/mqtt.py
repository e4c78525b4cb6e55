"""`streamrec mqtt`."""

from functools import partial
from pathlib import Path

import click
from filelock import FileLock, Timeout

from streamrec.cli.event_options import (
    address_option,
    handle_stop_signals,
    key_option,
    resolve_daemon_address,
)
from streamrec.cli.options import with_config
from streamrec.config import Config
from streamrec.config.mqtt import MqttSettings
from streamrec.daemon.logs import configure_logging
from streamrec.errors import StreamrecError
from streamrec.sinks.runner import run_sink
from streamrec.store.directory import create_private_directory
from streamrec.wire import Subscriber


@click.command()
@address_option
@key_option
@with_config
def mqtt(config: Config, address: str | None, key_file: Path | None) -> None:
    """Forward events to the broker under [mqtt], and announce the cameras to Home Assistant.

    With no [mqtt] table, the broker is the one on this machine.
    """
    from streamrec.sinks.mqtt.sink import MqttSink  # so that --help works without the extra

    configure_logging()
    state_directory = config.state_directory
    create_private_directory(state_directory)
    address = resolve_daemon_address(config, address, key_file)
    open_sink = partial(MqttSink, config.mqtt or MqttSettings(), address, key_file)
    subscribe = partial(
        Subscriber, address, key=key_file, cursor_file=state_directory / "mqtt.cursor"
    )
    try:
        with handle_stop_signals(), FileLock(state_directory / "mqtt.lock", timeout=1, mode=0o660):
            run_sink(open_sink, subscribe)
    except Timeout:
        raise StreamrecError(f"A bridge is already running on {state_directory}.") from None
