"""Writes a copy of a recording with its tracks drawn on it.

It is a second pass, so that every frame is written and the events equal those of a plain run.
"""

import bisect
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from streamrec.api import Box, Image
from streamrec.config import CameraSettings
from streamrec.errors import StreamrecError
from streamrec.imaging.drawing import TrackAnnotation, draw_annotations
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.sources import Source, open_source

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")
OUTPUT_SUFFIXES = (".mp4", ".mkv", ".mov", *IMAGE_SUFFIXES)
MAX_FPS = 60.0
MAX_SIDE_PIXELS = 3840
TIME_BASE = Fraction(1, 1000)


def annotate_tracks(snapshots: Iterable[TrackSnapshot]) -> dict[str, TrackAnnotation]:
    """Return an annotation for each visible track, by track id. A disputed name is not shown."""
    return {
        snapshot.track_id: TrackAnnotation(snapshot.box, "unclear", None)
        if snapshot.is_disputed
        else TrackAnnotation(snapshot.box, snapshot.outcome, snapshot.name)
        for snapshot in snapshots
        if snapshot.is_visible
    }


class AnnotationTimeline:
    """The annotations of the processed frames, interpolated for the frames between them."""

    def __init__(self) -> None:
        self._stream_times: list[float] = [-1.0]
        self._annotations: list[dict[str, TrackAnnotation]] = [{}]

    def add_frame(self, stream_time: float, snapshots: Iterable[TrackSnapshot]) -> None:
        self._stream_times.append(stream_time)
        self._annotations.append(annotate_tracks(snapshots))

    def interpolate_annotations(self, stream_time: float) -> Iterator[TrackAnnotation]:
        times = self._stream_times
        before = bisect.bisect_right(times, stream_time) - 1
        after = min(before + 1, len(times) - 1)
        fraction = (stream_time - times[before]) / (times[after] - times[before] or 1)
        for track_id, start in self._annotations[before].items():
            shift = np.subtract(self._annotations[after].get(track_id, start).box, start.box)
            yield start._replace(box=Box(*np.add(start.box, fraction * shift)))


def check_output_path(output_path: Path, input_path: Path) -> None:
    """Raise before the first pass for a path that could not be written, or that is the input."""
    if output_path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise StreamrecError(f"{output_path} must end in one of {', '.join(OUTPUT_SUFFIXES)}.")
    if not output_path.parent.is_dir():
        raise StreamrecError(f"Cannot write {output_path}: its directory does not exist.")
    if output_path.exists() and output_path.samefile(input_path):
        raise StreamrecError(f"{output_path} is the input. Give the annotated copy another name.")


def write_annotated_copy(
    settings: CameraSettings,
    timeline: AnnotationTimeline,
    output_path: Path,
    on_progress: Callable[[float], None],
) -> None:
    """Write a video, or an image of the last frame. `on_progress` gets seconds of the stream."""
    with open_source(settings.model_copy(update={"fps": MAX_FPS})) as source:
        if output_path.suffix.lower() in IMAGE_SUFFIXES:
            ((_, last_image),) = deque(_render_frames(source, timeline), maxlen=1)
            Pillow.fromarray(last_image[..., ::-1]).save(output_path)
        else:
            _write_video(source, timeline, output_path, on_progress)


def _write_video(
    source: Source,
    timeline: AnnotationTimeline,
    output_path: Path,
    on_progress: Callable[[float], None],
) -> None:
    with av.open(str(output_path.absolute()), "w") as container:
        frame_rate = Fraction(min(source.frame_rate, MAX_FPS)).limit_denominator(1001)
        stream = container.add_stream("libx264", frame_rate, {"preset": "veryfast"})
        encoder = stream.codec_context
        encoder.time_base = TIME_BASE
        for stream_time, image in _render_frames(source, timeline):
            if not encoder.is_open:
                encoder.height, encoder.width = (side + side % 2 for side in image.shape[:2])
            if image.shape[:2] != (encoder.height, encoder.width):
                size = encoder.width, encoder.height
                image = np.asarray(ImageOps.pad(Pillow.fromarray(image), size))
            video_frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            video_frame.pts, video_frame.time_base = round(stream_time / TIME_BASE), TIME_BASE
            container.mux(stream.encode(video_frame))
            on_progress(stream_time)
        container.mux(stream.encode())


def _render_frames(source: Source, timeline: AnnotationTimeline) -> Iterator[tuple[float, Image]]:
    for frame in source.read_frames():
        stream_time = frame.timestamp.stream_time
        scale = min(1.0, MAX_SIDE_PIXELS / max(frame.bounds))
        image = frame.crop_image(frame.bounds, scale)
        draw_annotations(image, timeline.interpolate_annotations(stream_time), scale)
        yield stream_time, image
