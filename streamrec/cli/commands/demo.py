"""`streamrec demo`."""

import socket
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from streamrec.cli.event_options import handle_stop_signals
from streamrec.cli.event_output import format_event_line
from streamrec.cli.options import json_option
from streamrec.cli.output import print_json, print_notice, print_table
from streamrec.config.console import ConsoleSettings
from streamrec.config.presets import Preset
from streamrec.console.access import build_console_link, resolve_token
from streamrec.demo import orl, scenario
from streamrec.demo.environment import CAMERA_NAME, DemoEnvironment, try_fetch_neural_models
from streamrec.errors import StreamrecError
from streamrec.pipeline.threads import limit_library_threads
from streamrec.wire import Event, to_map


@click.command()
@click.option("--console", is_flag=True, help="Keep running with the console, and print its link.")
@click.option(
    "--preset",
    type=click.Choice(["neural", "classic"]),
    help="By default neural, if its models are available.",
)
@json_option
def demo(console: bool, preset: Preset | None, as_json: bool) -> None:
    """Run the real daemon and a real subscriber on a sample video, and check the events.

    It works in a temporary directory, and reads neither your config nor your gallery.
    """
    orl.find_dataset_directory()  # reports a missing extra before any download
    limit_library_threads()
    preset = preset or _select_preset()
    with handle_stop_signals(), TemporaryDirectory(prefix="streamrec-demo-") as directory:
        environment = DemoEnvironment(Path(directory), preset)
        console_link = _configure_console(environment) if console else None
        _prepare_environment(environment, preset)
        with environment.run_daemon() as events:
            if console_link:
                _follow_events(events, console_link, as_json)
            else:
                received_events = []
                for event in events:
                    _print_event(event, as_json)
                    received_events.append(event)
                _report_results(scenario.evaluate_events(received_events), as_json)
                return
    if not console:
        raise click.Abort  # a signal arrived before the results


def _select_preset() -> Preset:
    if try_fetch_neural_models():
        return "neural"
    print_notice(
        "The neural models are unavailable (`streamrec models download` says why): using classic."
    )
    return "classic"


def _configure_console(environment: DemoEnvironment) -> str:
    """Enable the console on a free loopback port, and return its link."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = ConsoleSettings(bind=f"127.0.0.1:{server.getsockname()[1]}")
    token = resolve_token(settings)
    environment.enable_console(settings.bind, token)
    return build_console_link(settings, token)


def _prepare_environment(environment: DemoEnvironment, preset: Preset) -> None:
    names = ", ".join(map(scenario.format_subject_name, scenario.ENROLLED_SUBJECT_IDS))
    print_notice(
        f"Enrolling {names} from five photos each (ORL faces: AT&T Laboratories Cambridge)."
    )
    environment.enrol_subjects()
    print_notice("Rendering a video from other photos of them, and of two people not enrolled.")
    environment.create_video()
    print_notice(f"Running the daemon on that, with the {preset} preset. A subscriber receives:")
    print_notice("")


def _follow_events(events: Iterator[Event], console_link: str, as_json: bool) -> None:
    for event in events:
        if event.seq == 1:
            print_notice(f"The console is at {console_link} until you press Ctrl-C.")
        _print_event(event, as_json)


def _print_event(event: Event, as_json: bool) -> None:
    if as_json:
        print_json(to_map(event))
    else:
        click.echo(format_event_line(to_map(event), len(CAMERA_NAME)))


def _report_results(results: list[scenario.VisitResult], as_json: bool) -> None:
    if not as_json:
        click.echo()
        print_table(["Who walked by", "Enrolled", "Heard", "After", ""], map(_format_row, results))
        click.echo()
    correct_count = sum(result.is_correct for result in results)
    if correct_count < len(results):
        raise StreamrecError(
            f"Only {correct_count} of {len(results)} visits were reported correctly."
        )
    print_notice(
        f"All {correct_count} visits were reported correctly. Next: `streamrec demo --console`."
    )


def _format_row(result: scenario.VisitResult) -> list[str]:
    return [
        result.true_name,
        "yes" if result.is_enrolled else "no",
        ", ".join(result.reported_labels) or "nothing",
        "" if result.latency_seconds is None else f"{result.latency_seconds:.1f} s",
        "right" if result.is_correct else "WRONG",
    ]
