"""The `streamrec` command."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from streamrec.errors import StreamrecError, format_suggestion

# Defined here so that `--help` does not import the command modules.
COMMAND_SUMMARIES = {
    "demo": "Run the daemon and a subscriber on sample video.",
    "init": "Write a commented config.",
    "check": "Validate the config and try each camera.",
    "enroll": "Enrol people from photos, directories or video.",
    "people": "List the enrolled people.",
    "rename": "Change a person's name.",
    "forget": "Erase a person from the gallery and the journal.",
    "run": "Run the daemon.",
    "watch": "Print events as they happen.",
    "status": "Show the running daemon's health.",
    "reload": "Make the running daemon read its config again.",
    "events": "Query the journal.",
    "identify": "Name the people in video files or images.",
    "evaluate": "Measure accuracy on labelled data.",
    "calibrate": "Fit the thresholds to your own people and cameras.",
    "plugins": "List, check or scaffold plugins.",
    "models": "List or download the pretrained models.",
    "keys": "Make, list or revoke subscribers' keys.",
    "backup": "Copy the gallery and the journal, or restore a copy.",
    "salvage": "Rebuild a damaged journal from its readable events.",
    "systemd-unit": "Print a systemd unit.",
    "mqtt": "Forward events to an MQTT broker and Home Assistant.",
}


class LazyCommandGroup(click.Group):
    """Imports a command on use: the function NAME in `streamrec.cli.commands.NAME`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_SUMMARIES:
            if ctx.resilient_parsing:
                return None
            suggestion = format_suggestion(cmd_name, COMMAND_SUMMARIES)
            ctx.fail(f"No command is called {cmd_name!r}. {suggestion}")
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"streamrec.cli.commands.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMAND_SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # Set before NumPy loads. With one process per core, extra BLAS threads only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently when the reader closes the pipe
        except StreamrecError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            prefix = f"Cannot use {error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}.") from None


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamrec")
@click.option("-c", "--config", type=click.Path(path_type=Path), help="The config file.")
def main(config: Path | None) -> None:
    """Name enrolled people on camera streams."""
