"""`streamrec init`."""

from pathlib import Path

import click

from streamrec import paths
from streamrec.cli.options import ConfigSource, with_config_source
from streamrec.errors import StreamrecError

EXAMPLE_CONFIG_PATH = "config/streamrec.toml"


@click.command()
@click.argument("path", required=False, type=click.Path(dir_okay=False, path_type=Path))
@with_config_source
def init(config_source: ConfigSource, path: Path | None) -> None:
    """Write a commented config to PATH, or to where the other commands look for one."""
    path = path or config_source.path or paths.get_user_config_path()
    if path.exists():
        raise StreamrecError(f"{path} exists already. Edit it, or give another path.")
    text = paths.get_shipped_path(EXAMPLE_CONFIG_PATH).read_text(encoding="utf-8")
    if config_source.preset:
        text = text.replace('preset = "neural"', f'preset = "{config_source.preset}"', 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600, exist_ok=False)  # it will hold camera passwords
    path.write_text(text, encoding="utf-8")
    click.echo(f"Wrote {path}. Add your cameras, then try them with `streamrec check`.")
