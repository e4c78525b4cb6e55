"""`streamrec keys`."""

from datetime import datetime
from pathlib import Path

import click

from streamrec.cli.options import json_option, with_config
from streamrec.cli.output import print_json, print_notice, print_table
from streamrec.config import Config
from streamrec.store.keys import KeyStore


@click.group(invoke_without_command=True)
@click.pass_context
def keys(context: click.Context) -> None:
    """Manage the keys that subscribers on other machines need. By default, list them."""
    if context.invoked_subcommand is None:
        context.invoke(list_keys)


@keys.command("new")
@click.argument("name")
@click.option(
    "--out",
    "output_path",
    type=click.Path(path_type=Path),
    help="The key file. [default: NAME.key]",
)
@with_config
def create_key(config: Config, name: str, output_path: Path | None) -> None:
    """Allow a new subscriber, and write its key file. A running daemon accepts it immediately."""
    key_file = output_path or Path(f"{name}.key")
    KeyStore(config.state_directory).issue_key(name, key_file)
    print_notice(f"Wrote {key_file}. It contains a secret: move it to the subscriber's machine.")


@keys.command("list")
@json_option
@with_config
def list_keys(config: Config, as_json: bool) -> None:
    """List the allowed subscribers."""
    clients = KeyStore(config.state_directory).list_clients()
    if as_json:
        print_json([client.to_dict() for client in clients])
    elif clients:
        rows = [
            (client.name, _format_time(client.creation_time), client.public_key)
            for client in clients
        ]
        print_table(("Name", "Made", "Public key"), rows)
    else:
        print_notice("There are no keys. Create one with `streamrec keys new NAME`.")


@keys.command("revoke")
@click.argument("name")
@with_config
def revoke_key(config: Config, name: str) -> None:
    """Revoke a subscriber's key. A running daemon disconnects it within a second."""
    KeyStore(config.state_directory).revoke_key(name)
    print_notice(f"Revoked {name}.")


def _format_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"
