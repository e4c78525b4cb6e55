"""Options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from streamrec import paths
from streamrec.config import Config, find_config, load_config
from streamrec.config.presets import PRESETS, Preset

CommandFunction = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@dataclass(frozen=True)
class ConfigSource:
    """The config's path and preset override, for commands that load it late or repeatedly."""

    path: Path | None
    preset: Preset | None

    def load_config(self) -> Config:
        config = load_config(self.path)
        return config.model_copy(update={"preset": self.preset}) if self.preset else config

    def activate_config(self) -> Config:
        """Load the config, and apply its process-wide settings. Call once per process."""
        config = self.load_config()
        paths.set_default_models_directory(config.models_dir)
        return config

    def find_state_directory(self) -> Path:
        """Read the config only if needed, so that an invalid one cannot block daemon commands."""
        return (
            paths.get_environment_path("STREAMREC_STATE_DIR") or self.load_config().state_directory
        )


def with_config_source(command: CommandFunction) -> CommandFunction:
    """Add --config and --preset, and pass a ConfigSource as the first argument."""

    @click.option("-c", "--config", type=click.Path(path_type=Path), help="The config file.")
    @click.option("--preset", type=click.Choice(list(PRESETS)), help="Override the preset.")
    @functools.wraps(command)
    def invoke_command(config: Path | None, preset: Preset | None, **options: Any) -> None:
        context: click.Context | None = click.get_current_context()
        while config is None and context:  # --config may also precede the command's name
            config, context = context.params.get("config"), context.parent
        command(ConfigSource(find_config(config), preset), **options)

    return invoke_command


def with_config(command: CommandFunction) -> CommandFunction:
    """Add --config and --preset, and pass the loaded Config as the first argument."""

    @with_config_source
    @functools.wraps(command)
    def invoke_command(config_source: ConfigSource, **options: Any) -> None:
        command(config_source.activate_config(), **options)

    return invoke_command


def with_stores(command: CommandFunction) -> CommandFunction:
    """Like `with_config`, but first recover from any interrupted operation on the stores."""

    @with_config
    @functools.wraps(command)
    def invoke_command(config: Config, **options: Any) -> None:
        # Imported here to keep the start-up of the other commands fast.
        from streamrec.store.recovery import recover_state_directory

        recover_state_directory(config.state_directory)
        command(config, **options)

    return invoke_command
