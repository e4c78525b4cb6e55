"""Runs one camera's pipeline over a recording, as fast as it can."""

from collections.abc import Callable, Iterator

from streamrec.imaging.frame import FrameTimestamp
from streamrec.pipeline.batch_runner import run_task
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.registry import Plugins
from streamrec.sources import Source, SourceError
from streamrec.wire.events import Event


def process_source(
    source: Source,
    pipeline: CameraPipeline,
    plugins: Plugins,
    on_frame: Callable[[FrameTimestamp], None] = lambda timestamp: None,
) -> Iterator[Event]:
    """Yield all events. The tracks are ended even if `source` fails."""
    try:
        for frame in source.read_frames():
            yield from run_task(plugins, pipeline.process_frame(frame))
            on_frame(frame.timestamp)
    except SourceError:
        yield from pipeline.end_tracks()
        raise
    yield from pipeline.end_tracks()
