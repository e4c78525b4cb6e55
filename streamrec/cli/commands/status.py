"""`streamrec status`."""

from datetime import timedelta

import click

from streamrec.cli.options import ConfigSource, json_option, with_config_source
from streamrec.cli.output import escape_unprintable, print_json, print_table
from streamrec.daemon.control_client import ControlClient
from streamrec.daemon.status import CameraStatus, DaemonStatus

OVERLOAD_MESSAGE = (
    "Overloaded: frames are being skipped. Lower the cameras' fps or resolution, or add cores."
)


@click.command()
@json_option
@with_config_source
def status(source: ConfigSource, as_json: bool) -> None:
    """Show the running daemon's health. It fails if no daemon answers."""
    daemon_status = ControlClient(source.find_state_directory()).get_status(check_journal=True)
    if as_json:
        print_json(daemon_status.to_dict())
    else:
        _print_status(daemon_status)


def _print_status(daemon_status: DaemonStatus) -> None:
    up_count = sum(camera.state == "up" for camera in daemon_status.cameras)
    click.echo(
        f"{'Healthy' if daemon_status.is_healthy else 'Needs attention'}. "
        f"Cameras up: {up_count} of {len(daemon_status.cameras)}. "
        f"People enrolled: {daemon_status.person_count}. "
        f"Events: {sum(daemon_status.event_counts.values())}. "
        f"Worker restarts: {daemon_status.worker_restart_count}.\n"
        f"streamrec {daemon_status.version}, process {daemon_status.pid}, "
        f"running for {timedelta(seconds=round(daemon_status.uptime_seconds))}."
    )
    for problem in [OVERLOAD_MESSAGE] * daemon_status.is_overloaded + daemon_status.problems:
        click.echo(escape_unprintable(problem))
    if daemon_status.cameras:
        click.echo()
        headings = ["Camera", "State", "Frames/s", "Lag", "Dropped", "Tracks", "Worker", "Reason"]
        print_table(headings, map(_format_camera_row, daemon_status.cameras))
    if daemon_status.workers:
        click.echo()
        print_table(
            ["Worker", "Process", "Cameras", "Load"],
            (
                (
                    worker.name,
                    worker.pid or "starting",
                    len(worker.camera_names),
                    f"{worker.load:.0%}",
                )
                for worker in daemon_status.workers
            ),
        )


def _format_camera_row(camera: CameraStatus) -> list[object]:
    return [
        camera.name,
        "overloaded" if camera.is_overloaded else camera.state,
        f"{camera.fps:.1f}",
        f"{camera.lag_seconds:.2f} s",
        camera.dropped_frame_count,
        camera.open_track_count,
        camera.worker_name or "",
        camera.reason or "",
    ]
