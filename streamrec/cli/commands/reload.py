"""`streamrec reload`."""

import click

from streamrec.cli.options import ConfigSource, with_config_source
from streamrec.daemon.control_client import ControlClient


@click.command()
@with_config_source
def reload(source: ConfigSource) -> None:
    """Make the running daemon read its config again. It fails if the config is refused.

    --config only locates the daemon, which reads the file that it was started with.
    """
    ControlClient(source.find_state_directory()).reload_config()
    click.echo("The daemon has reloaded its config.")
