"""Samples the faces of a video by track, with the pipeline's stages that need no gallery."""

from collections.abc import Iterator
from pathlib import Path

from streamrec.config import CameraSettings
from streamrec.pipeline.batch_runner import run_task
from streamrec.pipeline.parameters import PipelineParameters
from streamrec.pipeline.track_sampler import TrackSampler
from streamrec.recognition.probe_set import ProbeParameters
from streamrec.recognition.reid import ReidParameters
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.registry import Plugins
from streamrec.sources import open_source

# The samples are the result here, so a track keeps more of them, and a restart discards none.
SAMPLING_PARAMETERS = PipelineParameters(
    probe=ProbeParameters(max_sample_count=32),
    reid=ReidParameters(keeps_undecided_tracks=True),
)


def sample_video(path: Path, plugins: Plugins) -> Iterator[TrackSnapshot]:
    """Yield a snapshot of each confirmed track after each frame of a video or image sequence."""
    settings = CameraSettings(url=str(path.absolute()))
    sampler = TrackSampler(settings, plugins, SAMPLING_PARAMETERS)
    with open_source(settings) as source:
        for frame in source.read_frames():
            sampler.confirm_tracks(run_task(plugins, sampler.sample_frame(frame, feedback={})))
            sampler.remove_ended_tracks(frame.timestamp.stream_time)
            for sampled in sampler.list_tracks():
                if sampled.track.is_confirmed:
                    yield sampled.build_snapshot()


def extract_tracks(path: Path, plugins: Plugins) -> list[TrackSnapshot]:
    """Return the last snapshot of each track."""
    return list({snapshot.track_id: snapshot for snapshot in sample_video(path, plugins)}.values())
