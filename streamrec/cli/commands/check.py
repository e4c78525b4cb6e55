"""`streamrec check`."""

import click

from streamrec.cli.options import ConfigSource, json_option, with_config_source
from streamrec.cli.output import print_json, print_table
from streamrec.cli.passwords import hide_passwords
from streamrec.daemon.diagnostics import run_checks
from streamrec.daemon.resolved_config import build_camera_settings


@click.command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@json_option
@with_config_source
def check(source: ConfigSource, sources: tuple[str, ...], as_json: bool) -> None:
    """Validate the config, load the plugins and try each camera. It fails if anything does.

    Sources replace the config's cameras, as they do for `run`.
    """
    hide_passwords(sources)
    config = source.activate_config()
    config = config.model_copy(update={"cameras": build_camera_settings(sources) or config.cameras})
    results = run_checks(config, source.path)
    is_ok = all(result.is_ok for result in results)
    if as_json:
        print_json({"ok": is_ok, "checks": [result.to_dict() for result in results]})
    else:
        rows = [
            (result.subject, "ok" if result.is_ok else "FAILED", result.detail)
            for result in results
        ]
        print_table(["Check", "Result", "Detail"], rows)
    if not is_ok:
        click.get_current_context().exit(1)
