"""`streamrec systemd-unit`."""

import re
import sys
import sysconfig
from pathlib import Path

import click

from streamrec.cli.output import print_notice
from streamrec.paths import get_shipped_path

SHIPPED_COMMAND = "/usr/local/bin/streamrec"
NO_DEVICES_DIRECTIVE = "PrivateDevices=yes\n"
DEVICE_ACCESS_DIRECTIVES = """\
# USB cameras and GPUs, and no other devices.
DevicePolicy=closed
DeviceAllow=char-video4linux rw
DeviceAllow=char-drm rw
DeviceAllow=char-nvidia* rw
SupplementaryGroups=video render
"""
INACCESSIBLE_DIRECTORIES = ("/home", "/root", "/tmp", "/var/tmp")  # hidden by the unit


@click.command("systemd-unit")
@click.option("--devices", is_flag=True, help="Let the daemon use USB cameras and GPUs.")
@click.option("--mqtt", is_flag=True, help="Print the MQTT bridge's unit instead.")
def systemd_unit(devices: bool, mqtt: bool) -> None:
    """Print a hardened systemd unit that runs this installation."""
    if devices and mqtt:
        raise click.UsageError("The MQTT bridge uses no devices.")
    unit_name = "streamrec-mqtt" if mqtt else "streamrec"
    unit = get_shipped_path(f"systemd/{unit_name}.service").read_text("utf-8")
    if devices:
        unit = unit.replace(NO_DEVICES_DIRECTIVE, DEVICE_ACCESS_DIRECTIVES)
    command_line = " ".join(map(_quote_argument, _find_command()))
    click.echo(unit.replace(SHIPPED_COMMAND, command_line), nl=False)
    for path in Path(sys.prefix), Path(sys.executable).resolve():
        if any(path.is_relative_to(directory) for directory in INACCESSIBLE_DIRECTORIES):
            print_notice(
                f"The service cannot access {path}. "
                "Install streamrec and Python elsewhere, such as in /opt."
            )
            break


def _find_command() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), "streamrec")
    return [str(script)] if script.exists() else [sys.executable, "-m", "streamrec"]


def _quote_argument(argument: str) -> str:
    """Follow the quoting rules for command lines in systemd.service(5)."""
    argument = argument.replace("%", "%%")
    if re.fullmatch(r"[\w/.%+-]+", argument):
        return argument
    return '"' + argument.replace("\\", "\\\\").replace('"', '\\"') + '"'
