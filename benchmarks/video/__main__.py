"""Measures identification accuracy and latency on video. Each signer is enrolled from one clip."""

import itertools
import math
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.common import create_data_parser, print_table
from benchmarks.scenes import DOORWAY_VIDEO, FRAME_RATE
from benchmarks.video.compositing import (
    build_video,
    load_signer_clips,
    loop_images,
    occlude_face,
    prepend_background,
    simulate_infrared,
)
from streamrec.config import CameraSettings, Config
from streamrec.detection.detections import crop_face, detect_in_region
from streamrec.detection.quality import assess_quality
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.enrolment.person import enrol_person
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.pipeline.offline_runner import process_source
from streamrec.pipeline.spec import PipelineSpec
from streamrec.pipeline.threads import limit_library_threads
from streamrec.recognition.track_snapshot import TrackSnapshot
from streamrec.sources import open_source
from streamrec.store.gallery import Gallery
from streamrec.wire import Event, Identified, Retracted, TrackEnded, Unknown

type Row = tuple[str, str, str]

FACE_WIDTH_PIXELS = 60
REPLACEMENT_SECONDS = 3.2  # long enough for an identification, and between two keyframes


@dataclass
class PipelineOutput:
    events: list[Event]
    tracks: list[TrackSnapshot]

    @property
    def identifications(self) -> list[Identified]:
        return [event for event in self.events if isinstance(event, Identified)]


class Experiment:
    def __init__(self, data_directory: Path, preset: str) -> None:
        self.data_directory = data_directory
        pipeline_spec = PipelineSpec.from_config(Config(preset=preset))
        self.plugins, self.matcher = pipeline_spec.build_components()
        # Compositing uses the default detector, so that every preset gets the same videos.
        default_plugins, _ = PipelineSpec.from_config(Config()).build_components()
        clips = load_signer_clips(data_directory, default_plugins.detector)
        enrolment_clips = {clip.signer: clip for clip in reversed(clips)}
        self.probe_clips = [clip for clip in clips if clip is not enrolment_clips[clip.signer]]
        with tempfile.TemporaryDirectory() as directory, Gallery(Path(directory)) as gallery:
            for clip in enrolment_clips.values():
                enrol_person(gallery, self.plugins, clip.signer, [clip.path])
            self.gallery = load_snapshot(gallery, self.plugins)

    def process_video(self, path: Path, excluded_name: str | None = None) -> PipelineOutput:
        """Run the pipeline with everyone but `excluded_name` enrolled."""
        self.matcher.index.update_gallery(
            tuple(entry for entry in self.gallery if entry.name != excluded_name)
        )
        settings, tracks = CameraSettings(url=str(path)), []
        pipeline = CameraPipeline("trial", settings, self.plugins, self.matcher, tracks.append)
        with open_source(settings, pipeline.get_activity) as source:
            return PipelineOutput(list(process_source(source, pipeline, self.plugins)), tracks)

    def summarise_accuracy(self, paths: list[Path]) -> str:
        """`paths` has one video for each of `probe_clips`."""
        outcome_counts = Counter[str]()
        for clip, path in zip(self.probe_clips, paths, strict=True):
            names = {event.name for event in self.process_video(path).identifications}
            outcome_counts[_classify_names(names, clip.signer)] += 1
        return _format_outcomes(outcome_counts)

    def find_first_usable_time(self, path: Path) -> float:
        """Detect in every whole frame at full size, which is more than the pipeline does."""
        with open_source(CameraSettings(url=str(path), fps=FRAME_RATE)) as source:
            for frame in source.read_frames():
                for detection in detect_in_region(self.plugins.detector, frame, frame.bounds, 1.0):
                    quality = assess_quality(crop_face(frame, detection), self.plugins.features)
                    if not quality.rejection_reason:
                        return frame.timestamp.stream_time
        return math.inf


def measure_original_clips(experiment: Experiment) -> Iterator[Row]:
    paths = [clip.path for clip in experiment.probe_clips]
    yield "The other 15 clips", experiment.summarise_accuracy(paths), "all correct"
    false_positive_count = sum(
        bool(experiment.process_video(clip.path, excluded_name=clip.signer).identifications)
        for clip in experiment.probe_clips
    )
    yield "The same, with that signer left out", f"{false_positive_count} named", "none"


def measure_small_faces(experiment: Experiment) -> Iterator[Row]:
    paths = [
        build_video(f"small-{clip.path.stem}", clip.composite_images(28))
        for clip in experiment.probe_clips
    ]
    yield "Faces 28 pixels wide in 720p", experiment.summarise_accuracy(paths), "90% correct"


def measure_infrared(experiment: Experiment) -> Iterator[Row]:
    paths = []
    for clip in experiment.probe_clips:
        images = simulate_infrared(clip.composite_images(FACE_WIDTH_PIXELS))
        paths.append(build_video(f"grey-{clip.path.stem}", images))
    yield "Infrared-like", experiment.summarise_accuracy(paths), "none wrong"


def measure_latency(experiment: Experiment) -> Iterator[Row]:
    delays = []
    for empty_frame_count, clip in enumerate(experiment.probe_clips, start=4):
        images = prepend_background(clip.composite_images(FACE_WIDTH_PIXELS), empty_frame_count)
        path = build_video(f"arrival-{clip.path.stem}", images)
        identifications = experiment.process_video(path).identifications
        identified_at = min((event.position for event in identifications), default=math.inf)
        delays.append(identified_at - experiment.find_first_usable_time(path))
    yield "From the first usable face to the name", _format_delays(delays), "median 0.5 s"


def measure_replacement(experiment: Experiment) -> Iterator[Row]:
    clips_by_signer = {clip.signer: clip for clip in experiment.probe_clips}
    delays, outcome_counts = [], Counter[str]()
    for old_clip, new_clip in itertools.permutations(clips_by_signer.values(), 2):
        images = itertools.chain(
            loop_images(old_clip.composite_images(FACE_WIDTH_PIXELS), REPLACEMENT_SECONDS),
            new_clip.composite_images(FACE_WIDTH_PIXELS),
        )
        path = build_video(f"replaced-{old_clip.path.stem}-{new_clip.path.stem}", images)
        for excluded_name in (None, new_clip.signer):
            output = experiment.process_video(path, excluded_name)
            end_delays = [
                event.position - REPLACEMENT_SECONDS
                for event in output.events
                if isinstance(event, Retracted | TrackEnded) and event.name == old_clip.signer
            ]
            delays.append(max(end_delays, default=0.0))
            later_names = {
                event.name
                for event in output.identifications
                if event.position >= REPLACEMENT_SECONDS
            }
            if excluded_name is None or later_names:  # an impostor left unnamed is not counted
                outcome_counts[_classify_names(later_names, new_clip.signer)] += 1
    label = (
        f"Replaced in the same position: time until the old name is dropped ({len(delays)} cases)"
    )
    yield label, _format_delays(delays), "1.5 s"
    yield (
        "The replacing person, enrolled in half the cases",
        _format_outcomes(outcome_counts),
        "none wrong",
    )


def measure_occlusion(experiment: Experiment) -> Iterator[Row]:
    single_track_count = 0
    for clip in experiment.probe_clips:
        images = occlude_face(loop_images(clip.composite_images(FACE_WIDTH_PIXELS), 4.5), 1.2, 3.2)
        path = build_video(f"hidden-{clip.path.stem}", images)
        single_track_count += len(experiment.process_video(path).tracks) == 1
    result = f"{single_track_count} of {len(experiment.probe_clips)} keep one track"
    yield "Occluded for 2 s", result, "all"


def measure_crowd(experiment: Experiment) -> Iterator[Row]:
    output = experiment.process_video(experiment.data_directory / DOORWAY_VIDEO)
    mean_vectors = [
        np.mean([sample.vector for sample in track.samples], axis=0)
        for track in output.tracks
        if track.samples
    ]
    # The clip has no labels, so each cluster of mean vectors counts as one person. Merging two
    # people overestimates the tracks per person.
    track_counts = Counter(fcluster(linkage(mean_vectors, "average", "cosine"), 0.55, "distance"))
    result = (
        f"{len(output.tracks)} tracks, at most {max(track_counts.values())} a person, "
        f"{len(output.identifications)} named"
    )
    yield "The ChokePoint crowd", result, "2 a person, none named"


def measure_rear_views(experiment: Experiment) -> Iterator[Row]:
    path = experiment.data_directory / "intel" / "one-by-one-person-detection.mp4"
    events = experiment.process_video(path).events
    decision_count = sum(isinstance(event, Unknown | Identified) for event in events)
    yield "Backs of heads, 139 s", f"{decision_count} named or unknown", "none"


def _classify_names(names: set[str], expected_name: str) -> str:
    return "wrong" if names - {expected_name} else "correct" if names else "none"


def _format_outcomes(counts: Counter[str]) -> str:
    return f"{counts['correct']} correct, {counts['wrong']} wrong, {counts['none']} not named"


def _format_delays(delays: list[float]) -> str:
    return f"median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s"


PARTS = {
    "as_filmed": measure_original_clips,
    "small": measure_small_faces,
    "grey": measure_infrared,
    "promptness": measure_latency,
    "replacement": measure_replacement,
    "occlusion": measure_occlusion,
    "crowd": measure_crowd,
    "backs": measure_rear_views,
}


def main() -> None:
    parser = create_data_parser(__doc__)
    parser.add_argument("--preset", default="neural")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    limit_library_threads()
    experiment = Experiment(arguments.data, arguments.preset)
    selected_parts = [measure for name, measure in PARTS.items() if name in arguments.only]
    rows = (row for measure in selected_parts for row in measure(experiment))
    print_table(f"On video, {arguments.preset}", ("Case", "Measured", "Target"), rows)


if __name__ == "__main__":
    main()
