"""`streamrec identify`."""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
from rich.markup import escape
from rich.progress import Progress

from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import (
    create_progress_bar,
    escape_unprintable,
    print_json,
    print_notice,
    print_table,
)
from streamrec.config import CameraSettings, Config
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.imaging.frame import FrameTimestamp
from streamrec.imaging.image_io import is_image_file, is_video_file
from streamrec.pipeline.annotation import (
    AnnotationTimeline,
    check_output_path,
    write_annotated_copy,
)
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.pipeline.offline_runner import process_source
from streamrec.pipeline.spec import PipelineSpec
from streamrec.pipeline.threads import limit_library_threads
from streamrec.recognition.matcher import Matcher
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.registry import Plugins
from streamrec.sources import SourceError, derive_camera_name, open_source, redact_url
from streamrec.store.gallery import Gallery
from streamrec.wire.codec import to_map
from streamrec.wire.events import Event


class SummaryRow(NamedTuple):
    start_seconds: float
    end_seconds: float
    identity: str
    distance: str


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--annotate",
    metavar="OUT.mp4",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a video, or an image of the last frame, with boxes and names.",
)
@click.option("--camera", metavar="NAME", help="Use this camera's zones, masks and rotation.")
@json_option
@with_stores
def identify(
    config: Config, paths: tuple[str, ...], annotate: Path | None, camera: str | None, as_json: bool
) -> None:
    """Name the people in videos, images, or directories of frames or videos.

    With --json it prints the events that the daemon would publish, one a line.
    Nothing is journalled.
    """
    recordings = [recording for path in paths for recording in _list_recordings(path)]
    if annotate:
        if len(recordings) > 1:
            raise click.UsageError("--annotate takes one recording at a time.")
        check_output_path(annotate, recordings[0])
    all_settings = [_build_settings(config, camera, recording) for recording in recordings]
    plugins, matcher = _load_components(config)

    has_failed = False
    seqs = itertools.count(1)
    for recording, settings in zip(recordings, all_settings, strict=True):
        rows: list[SummaryRow] = []
        try:
            for event in _process_recording(settings, plugins, matcher, annotate, rows):
                if as_json:
                    print_json(to_map(dataclasses.replace(event, seq=next(seqs))))
        except SourceError as error:
            print_notice(f"Error: {error}")  # the other recordings are still processed
            has_failed = True
            if not rows:
                continue
        if not as_json:
            _print_summary(recording, rows)
    if has_failed:
        sys.exit(1)


def _list_recordings(argument: str) -> list[Path]:
    """A directory's images are one recording, and each of its videos is another."""
    path = Path(argument)
    if "://" in argument or path.is_char_device():
        raise StreamrecError(
            f"{redact_url(argument)} is a live source. Use `streamrec run` for those."
        )
    if not path.exists():
        raise StreamrecError(f"There is no file or directory {escape_unprintable(path)}.")
    files = sorted(path.iterdir()) if path.is_dir() else []
    videos = list(filter(is_video_file, files))
    if not any(map(is_image_file, files)):
        return videos or [path]
    print_notice(
        f"Reading {path} as the frames of one clip. For separate photos, pass {path / '*'}."
    )
    return [path, *videos]


def _build_settings(config: Config, camera_name: str | None, recording: Path) -> CameraSettings:
    url = str(recording.absolute())
    if camera_name is None:
        return CameraSettings(url=url)
    if camera_name not in config.cameras:
        suggestion = format_suggestion(camera_name, config.cameras)
        raise StreamrecError(f"No camera is called {camera_name!r}. {suggestion}")
    return config.cameras[camera_name].model_copy(update={"url": url})


def _load_components(config: Config) -> tuple[Plugins, Matcher]:
    limit_library_threads()
    plugins, matcher = PipelineSpec.from_config(config).build_components()
    with Gallery(config.state_directory, "existing") as gallery:
        snapshot = load_snapshot(gallery, plugins)
    if not snapshot:
        print_notice("Nobody is enrolled yet, so nobody will be named. See `streamrec enroll`.")
    matcher.index.update_gallery(snapshot)
    return plugins, matcher


def _process_recording(
    settings: CameraSettings,
    plugins: Plugins,
    matcher: Matcher,
    output_path: Path | None,
    rows: list[SummaryRow],
) -> Iterator[Event]:
    """Yield the events, append a row to `rows` for each track, and write an annotated copy."""
    camera_name = derive_camera_name(settings.url)
    pipeline = CameraPipeline(
        camera_name, settings, plugins, matcher, lambda track: rows.append(_build_row(track))
    )
    timeline = AnnotationTimeline()
    with create_progress_bar() as bar, open_source(settings, pipeline.get_activity) as source:
        report_reading = _add_progress_task(bar, camera_name, source.duration_seconds)

        def record_frame(timestamp: FrameTimestamp) -> None:
            report_reading(timestamp.stream_time)
            if output_path:
                timeline.add_frame(timestamp.stream_time, pipeline.get_snapshots())

        yield from process_source(source, pipeline, plugins, record_frame)
        if output_path:
            report_writing = _add_progress_task(bar, output_path.name, source.duration_seconds)
            write_annotated_copy(settings, timeline, output_path, report_writing)


def _add_progress_task(
    bar: Progress, label: str, total_seconds: float | None
) -> Callable[[float], None]:
    """Return a function that takes the completed seconds."""
    task_id = bar.add_task(escape(escape_unprintable(label)), total=total_seconds)
    return lambda seconds: bar.update(task_id, completed=seconds)


def _build_row(track: TrackSnapshot) -> SummaryRow:
    match = track.match if track.name else None
    return SummaryRow(
        track.first_seen,
        track.last_seen,
        track.name or f"({track.outcome})",
        f"{match.distance:.3f} (limit {match.threshold:.3f})" if match else "",
    )


def _print_summary(recording: Path, rows: list[SummaryRow]) -> None:
    click.echo(escape_unprintable(recording) + ("" if rows else ": no faces"))
    if rows:
        print_table(
            ("From", "Until", "Who", "Distance"),
            (
                (_format_position(start), _format_position(end), identity, distance)
                for start, end, identity, distance in sorted(rows)
            ),
        )
        click.echo()


def _format_position(position_seconds: float) -> str:
    minutes, seconds = divmod(round(position_seconds, 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}"
