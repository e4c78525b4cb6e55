"""`streamrec run`."""

import click

from streamrec.cli.options import ConfigSource, with_config_source
from streamrec.cli.output import print_notice
from streamrec.cli.passwords import hide_passwords
from streamrec.config import Config
from streamrec.config.console import ConsoleSettings
from streamrec.console.access import build_console_link, resolve_token
from streamrec.daemon.logs import configure_logging
from streamrec.daemon.messages import Channel
from streamrec.errors import StreamrecError


@click.command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@click.option(
    "--console", "has_console", is_flag=True, help="Serve the console, and print its link."
)
@with_config_source
def run(source: ConfigSource, sources: tuple[str, ...], has_console: bool) -> None:
    """Watch the cameras, and publish who is there.

    A SOURCE is a stream's URL, a USB camera's number, a video or a directory of images. Sources
    replace the config's cameras. `streamrec reload` or SIGHUP reloads the config.
    """
    hide_passwords(sources)
    configure_logging()
    # These imports are slow, so they wait until passwords have left the process list.
    from streamrec.daemon.console_process import ConsoleHooks
    from streamrec.daemon.resolved_config import build_camera_settings
    from streamrec.daemon.supervisor import run_supervisor

    def apply_arguments(config: Config) -> Config:
        return config.model_copy(
            update={
                "cameras": build_camera_settings(sources) or config.cameras,
                "console": config.console or (ConsoleSettings() if has_console else None),
            }
        )

    config = apply_arguments(source.activate_config())
    if not (config.cameras or config.console):
        raise StreamrecError(
            "There are no cameras. Give a source, as in `streamrec run rtsp://HOST/PATH`, "
            "or add one to the config that `streamrec init` writes."
        )
    console_hooks = ConsoleHooks(_run_console, _announce_console)
    run_supervisor(config, lambda: apply_arguments(source.load_config()), console_hooks)


def _run_console(channel: Channel) -> None:
    # Imported in the console's process only, because it loads decoders.
    from streamrec.console.server import serve_console

    serve_console(*channel.recv())


def _announce_console(settings: ConsoleSettings) -> str:
    token = resolve_token(settings)
    print_notice(f"The console is at {build_console_link(settings, token)}")
    return token
