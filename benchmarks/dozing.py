"""Counts the short visits that start a track with and without the decode gate, per encoding.

The spot checks were tuned on the hard visits. The varied visits use another background.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import create_data_parser, get_or_build_cached, print_table
from benchmarks.scenes import DOORWAY_VIDEO, FRAME_RATE, encode_noisy_video, read_clip
from streamrec.api import Image
from streamrec.config import CameraSettings, Config
from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_frames
from streamrec.imaging.frame import FrameTimestamp
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.pipeline.offline_runner import process_source
from streamrec.pipeline.spec import PipelineSpec
from streamrec.pipeline.threads import limit_library_threads
from streamrec.sources import open_source
from streamrec.wire.events import TrackStarted

FRAME_SIZE = 640, 360
ROOM_VIDEO = "intel/one-by-one-person-detection.mp4"
FIRST_ENTRY_SECONDS = 6.05
VISIT_INTERVAL_SECONDS = 8.1  # gives each visit a different offset from the keyframes
CONSTANT_BITRATE = "bitrate=600:vbv-maxrate=600:vbv-bufsize=600"
# Title: (codec, encoder parameters, noise in grey levels)
ENCODINGS = {
    "H.264": ("libx264", "keyint=50:bframes=0", 1.5),
    "H.264, B-frames": ("libx264", "keyint=50:bframes=3", 1.5),
    "H.264, keyframes 10 s apart": ("libx264", "keyint=250:bframes=0", 1.5),
    "H.264, noisy": ("libx264", "keyint=50:bframes=0", 4),
    "H.264, noisy, B-frames": ("libx264", "keyint=50:bframes=3", 4),
    "H.264, noisy, constant bitrate": ("libx264", f"keyint=50:bframes=0:{CONSTANT_BITRATE}", 3),
    "The same, keyframes 10 s apart": ("libx264", f"keyint=250:bframes=0:{CONSTANT_BITRATE}", 3),
    "H.265, B-frames": ("libx265", "keyint=50:log-level=none", 1.5),
    "H.265, noisy, constant bitrate": (
        "libx265",
        f"keyint=50:bframes=0:log-level=none:{CONSTANT_BITRATE}",
        3,
    ),
}


def generate_hard_visits() -> Iterator[SyntheticPerson]:
    """The hardest visits with a detectable face: 1 s, a head 40 pixels wide, and slow motion."""
    for entry_seconds in FIRST_ENTRY_SECONDS + VISIT_INTERVAL_SECONDS * np.arange(10):
        yield SyntheticPerson(5, entry_seconds, entry_seconds + 1, (0.35, 0.4), (0.45, 0.4), 40)


def generate_varied_visits() -> Iterator[SyntheticPerson]:
    """Visits of 1 to 4 s, with heads 36 to 80 pixels wide, at random positions and speeds."""
    rng = np.random.default_rng(0)
    entry_times = FIRST_ENTRY_SECONDS + VISIT_INTERVAL_SECONDS * np.arange(20)
    for index, entry_seconds in enumerate(entry_times):
        start, end = rng.uniform((0.1, 0.2), (0.9, 0.6), (2, 2))
        end = start + (end - start) * rng.choice([0.05, 0.3, 1])
        subject_id = orl.SUBJECT_IDS[index % len(orl.SUBJECT_IDS)]
        head_width = int(rng.integers(36, 81))
        exit_seconds = entry_seconds + rng.uniform(1, 4)
        yield SyntheticPerson(
            subject_id,
            entry_seconds,
            exit_seconds,
            (start[0], start[1]),
            (end[0], end[1]),
            head_width,
        )


def render_on_background(people: list[SyntheticPerson], background: Image) -> Iterator[Image]:
    """Composite the synthetic people onto a real image."""
    background = np.asarray(cv2.resize(background, FRAME_SIZE))
    (empty_scene,) = render_frames([], 1, FRAME_SIZE, 1)
    duration_seconds = VISIT_INTERVAL_SECONDS * len(people) + 4
    for image in render_frames(people, duration_seconds, FRAME_SIZE, FRAME_RATE):
        mask = cv2.absdiff(image, empty_scene).max(axis=2)
        yield np.asarray(cv2.copyTo(image, mask, background.copy()))


def main() -> None:
    data_directory = create_data_parser(__doc__).parse_args().data
    limit_library_threads()
    plugins, matcher = PipelineSpec.from_config(Config()).build_components()
    scenarios = {
        "hard": (
            list(generate_hard_visits()),
            next(read_clip(data_directory / DOORWAY_VIDEO, 3, 4)),
        ),
        "varied": (
            list(generate_varied_visits()),
            next(read_clip(data_directory / ROOM_VIDEO, 0, 1)),
        ),
    }

    def count_visits_and_frames(path: Path, doze: bool) -> tuple[int, int]:
        settings = CameraSettings(url=str(path), doze=doze)
        pipeline = CameraPipeline("door", settings, plugins, matcher)
        timestamps: list[FrameTimestamp] = []
        with open_source(settings, pipeline.get_activity) as source:
            visit_indices = {
                ((event.position or 0) - int(FIRST_ENTRY_SECONDS)) // VISIT_INTERVAL_SECONDS
                for event in process_source(source, pipeline, plugins, timestamps.append)
                if isinstance(event, TrackStarted)
            }
        return len(visit_indices), len(timestamps)

    def measure_row(scenario: str, title: str) -> Sequence[object]:
        codec, parameters, noise = ENCODINGS[title]
        preset = "veryfast" if codec == "libx264" else "ultrafast"
        options = {"preset": preset, f"{codec[3:]}-params": f"{parameters}:scenecut=0"}
        path = get_or_build_cached(
            f"{scenario}-{codec}-{parameters}-{noise}.mp4".replace(":", "-"),
            lambda path: encode_noisy_video(
                path, render_on_background(*scenarios[scenario]), noise, FRAME_SIZE, codec, options
            ),
        )
        ungated_visit_count, ungated_frame_count = count_visits_and_frames(path, doze=False)
        visit_count, frame_count = count_visits_and_frames(path, doze=True)
        return title, ungated_visit_count, visit_count, f"{frame_count / ungated_frame_count:.0%}"

    headings = ["Encoding", "Visits, doze = false", "Visits, doze = true", "Frames processed"]
    for scenario, (people, _) in scenarios.items():
        rows = (measure_row(scenario, title) for title in ENCODINGS)
        print_table(f"{len(people)} {scenario} visits", headings, rows)


if __name__ == "__main__":
    main()
