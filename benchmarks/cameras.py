"""Measures cameras per core against the gated-vote baseline, and latency, memory and start-up."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.baselines import GatedVote, decode_only
from benchmarks.common import create_data_parser, get_or_build_cached, measure_cpu_time, print_table
from benchmarks.harness import (
    DaemonMonitor,
    build_large_gallery,
    build_lfw_gallery,
    run_daemon,
    run_identify,
)
from benchmarks.scenes import (
    SEATED_PERSON_VIDEO,
    VISIT_END_SECONDS,
    VISIT_START_SECONDS,
    Scene,
    build_scenes,
    encode_noisy_video,
    read_clip,
)
from streamrec.config import Config
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery
from tests.support import run_cli
from tests.support.rtsp import RtspServer

TARGETS = {"crowd": "2x, aim 3x", "empty": "5x", "visits": "4x", "sitting": "3x"}
BUSY_CAMERA_COUNTS = {"crowd": [1, 2], "visits": [1, 4]}
"""By scene: one camera, and the number expected to cost as much as one costs the baseline."""
QUIET_CAMERA_COUNT = 8
QUIET_SAMPLE_SECONDS = 20.0
QUIET_REPEAT_COUNT = 4
"""`identify` plays a quiet scene this many times, so that its cost dominates the start-up's."""
WARM_UP_SECONDS = 4.0

type Row = Sequence[object]


@dataclass(frozen=True)
class BenchmarkContext:
    plugins: Plugins
    gallery_directory: Path
    baseline: GatedVote
    scenes: dict[str, Scene]
    single_frame_video: Path
    """Processing it costs only the start-up. It has a face, so that both models load."""


def measure_files(context: BenchmarkContext) -> None:
    start_up_seconds = min(
        run_identify(context.gallery_directory, context.single_frame_video)[0] for _ in range(2)
    )
    footnotes = [f"Start-up, left out above: {start_up_seconds:.1f} s of CPU."]

    def measure_scene(scene: Scene) -> Row:
        url, seconds = str(scene.path), _get_sample_seconds(scene)
        decode_cpu_seconds, _ = measure_cpu_time(lambda: decode_only(url, min(seconds, 10)))
        baseline_cpu_seconds, baseline_tracks = measure_cpu_time(
            lambda: context.baseline.process_video(url, seconds)
        )
        repeat_count = 1 if scene.name == "crowd" else QUIET_REPEAT_COUNT
        video = scene.build_loop(repeat_count)
        cpu_seconds, events = run_identify(context.gallery_directory, video)
        if scene.name == "visits":
            footnotes.append(
                f"Visits seen: {_count_detected_visits(events)} of {repeat_count}; "
                f"by the gated vote, {bool(baseline_tracks):d} of 1."
            )
        load = (cpu_seconds - start_up_seconds) / (repeat_count * scene.duration_seconds)
        comparison = _format_comparison(scene, baseline_cpu_seconds / seconds, load)
        return scene.title, f"{min(seconds, 10) / decode_cpu_seconds:.1f}", *comparison

    headings = ["Scene", "Decode only", "Gated vote", "streamrec", "Ratio", "Target"]
    print_table("`identify`: cameras a core", headings, map(measure_scene, context.scenes.values()))
    print("", *footnotes, sep="\n")


def measure_rtsp(context: BenchmarkContext) -> None:
    """The daemon has one core, and the baseline reads one of its streams at the same time."""

    def measure_scene(scene: Scene, camera_count: int) -> Row:
        seconds = _get_sample_seconds(scene)
        with (
            _publish_streams(scene, camera_count) as urls,
            run_daemon(context.gallery_directory, urls, use_one_core=True) as daemon,
        ):
            time.sleep(WARM_UP_SECONDS)
            start_time, start_cpu_seconds = time.time(), daemon.get_cpu_seconds()
            start_dropped_count = _count_dropped_frames(daemon)
            baseline_cpu_seconds, _ = measure_cpu_time(
                lambda: context.baseline.process_video(urls[0], seconds)
            )
            load = (daemon.get_cpu_seconds() - start_cpu_seconds) / (time.time() - start_time)
            dropped_count = _count_dropped_frames(daemon) - start_dropped_count
        comparison = _format_comparison(scene, baseline_cpu_seconds / seconds, load / camera_count)
        return scene.title, camera_count, dropped_count, *comparison

    headings = ["Scene", "Cameras run", "Frames dropped", "Gated vote", "streamrec", "Ratio"]
    rows = (
        measure_scene(scene, camera_count)
        for scene in context.scenes.values()
        for camera_count in BUSY_CAMERA_COUNTS.get(scene.name, [QUIET_CAMERA_COUNT])
    )
    print_table("`run` over RTSP: cameras a core", [*headings, "Target"], rows)


def measure_latency(context: BenchmarkContext) -> None:
    """From a frame's arrival to the subscriber. Cameras are added until the load reaches 50%."""
    scene = context.scenes["crowd"]

    def generate_rows() -> Iterator[Row]:
        camera_count, load = 0, 0.0
        while load < 0.5:
            camera_count += 1
            with (
                _publish_streams(scene, camera_count) as urls,
                run_daemon(context.gallery_directory, urls, use_one_core=True) as daemon,
            ):
                time.sleep(WARM_UP_SECONDS)
                start_time, start_cpu_seconds = time.time(), daemon.get_cpu_seconds()
                time.sleep(scene.duration_seconds)
                load = (daemon.get_cpu_seconds() - start_cpu_seconds) / scene.duration_seconds
                megabytes = daemon.get_resident_megabytes()
            latencies_ms = [
                1000 * (received_at - event.time)
                for received_at, event in daemon.received_events
                if event.type in {"identified", "unknown"} and event.time > start_time
            ]
            values = megabytes, len(latencies_ms), *np.percentile(latencies_ms, [50, 95])
            yield camera_count, f"{load:.0%}", *map(round, values)

    title = "Crowd cameras on one core (targets: 500 MB for one, 150 ms)"
    headings = ["Cameras", "Load", "MB", "Decisions", "Median, ms", "95% within, ms"]
    print_table(title, headings, generate_rows())


def measure_memory(context: BenchmarkContext) -> None:
    """Every camera shows the crowd, so 16 cameras also overload the daemon."""

    def sample_daemon(urls: list[str]) -> tuple[float, float, list[int]]:
        """Return the peak megabytes, the longest lag in seconds, and each camera's frame count."""
        megabytes, lags = [], []
        with run_daemon(context.gallery_directory, urls, use_one_core=False) as daemon:
            for _ in range(20):
                time.sleep(1)
                megabytes.append(daemon.get_resident_megabytes())
                status = daemon.control.get_status()
                lags += [camera.lag_seconds for camera in status.cameras]
        return max(megabytes), max(lags), [camera.frame_count for camera in status.cameras]

    with _publish_streams(context.scenes["crowd"], 1) as [url]:
        megabytes_for_2, _, _ = sample_daemon([url] * 2)
        megabytes_for_16, max_lag_seconds, frame_counts = sample_daemon([url] * 16)
    megabytes_per_camera = (megabytes_for_16 - megabytes_for_2) / 14
    frame_range = f"{min(frame_counts)}, {max(frame_counts)}"
    rows = [
        ("Memory of 16 cameras", f"{megabytes_for_16:.0f} MB", "1,500 MB"),
        ("Memory of each further camera", f"{megabytes_per_camera:.0f} MB", "60 MB"),
        ("Longest lag", f"{max_lag_seconds:.1f} s", "bounded"),
        ("Frames of the slowest and fastest camera", frame_range, "even"),
    ]
    print_table("Sixteen crowd cameras", ["Figure", "Measured", "Target"], rows)


def measure_start_up(context: BenchmarkContext) -> None:
    def generate_rows() -> Iterator[Row]:
        durations = []
        for _ in range(5):
            start_time = time.monotonic()
            run_cli("--help")
            durations.append(time.monotonic() - start_time)
        yield "`streamrec --help`", f"{np.median(durations):.2f} s", "0.3 s"
        large_directory = build_large_gallery(context.gallery_directory, context.plugins, 10_000)
        for directory, person_count, target in [
            (context.gallery_directory, "500", ""),
            (large_directory, "10,000", "5 s"),
        ]:
            urls = [str(context.single_frame_video)]
            with run_daemon(directory, urls, use_one_core=False) as daemon:
                label = f"`run` until `camera_up`, {person_count} people"
                yield label, f"{daemon.start_up_seconds:.1f} s", target

    print_table("Start-up", ["Figure", "Measured", "Target"], generate_rows())


def measure_long_video(context: BenchmarkContext) -> None:
    def measure_duration(minutes: int) -> Row:
        video = context.scenes["visits"].build_loop(minutes)
        cpu_seconds, events = run_identify(context.gallery_directory, video)
        track_count = sum(event["type"] == "track_started" for event in events)
        return minutes, f"{cpu_seconds:.0f}", track_count

    title = "`identify` on a long video with a visit each minute"
    print_table(title, ["Minutes", "CPU seconds", "Tracks"], map(measure_duration, [6, 60]))


def _get_sample_seconds(scene: Scene) -> float:
    """Return the length of a representative sample of `scene`."""
    return scene.duration_seconds if scene.name in BUSY_CAMERA_COUNTS else QUIET_SAMPLE_SECONDS


def _count_detected_visits(events: list[dict[str, object]]) -> int:
    """Count the minutes of the scene `visits` in which a track starts during the visit."""
    track_starts = (event for event in events if event["type"] == "track_started")
    positions = (divmod(float(str(event["position"])), 60) for event in track_starts)
    first_second, last_second = VISIT_START_SECONDS, VISIT_END_SECONDS + 1
    return len({minute for minute, second in positions if first_second <= second <= last_second})


def _format_comparison(scene: Scene, baseline_load: float, load: float) -> Sequence[str]:
    """Both loads are fractions of one core for one camera."""
    cameras_per_core = f"{1 / baseline_load:.1f}", f"{1 / load:.1f}"
    return *cameras_per_core, f"{baseline_load / load:.1f}x", TARGETS.get(scene.name, "")


def _count_dropped_frames(daemon: DaemonMonitor) -> int:
    return sum(camera.dropped_frame_count for camera in daemon.control.get_status().cameras)


@contextmanager
def _publish_streams(scene: Scene, camera_count: int) -> Iterator[list[str]]:
    """Yield one URL per camera. Busy streams are staggered, so that no two show the same frames."""
    with tempfile.TemporaryDirectory() as directory, RtspServer(Path(directory)) as server:
        urls = [server.publish(scene.path)]
        for index in range(1, camera_count):
            if scene.name in BUSY_CAMERA_COUNTS:
                time.sleep(scene.duration_seconds / camera_count)
                urls.append(server.publish(scene.path, f"camera{index}"))
            else:
                urls.append(urls[0])
        yield urls


PARTS = {
    "files": measure_files,
    "rtsp": measure_rtsp,
    "latency": measure_latency,
    "memory": measure_memory,
    "start_up": measure_start_up,
    "hour": measure_long_video,
}


def main() -> None:
    parser = create_data_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scenes", nargs="+", help="for the parts files and rtsp; by default all")
    arguments = parser.parse_args()
    limit_library_threads()
    plugins = load_plugins(resolve_plugin_specs(Config()))
    all_scenes = {scene.name: scene for scene in build_scenes(arguments.data)}
    single_frame = read_clip(arguments.data / SEATED_PERSON_VIDEO, 0, 0.04)
    single_frame_video = get_or_build_cached(
        "one-face.mp4", lambda path: encode_noisy_video(path, single_frame, 0)
    )
    gallery_directory = build_lfw_gallery(arguments.data, plugins)
    with Gallery(gallery_directory) as gallery:
        baseline = GatedVote(plugins, load_snapshot(gallery, plugins))
    baseline.process_video(str(all_scenes["crowd"].path), 7)  # loads the models
    selected_scenes = {name: all_scenes[name] for name in arguments.scenes or all_scenes}
    for part in arguments.parts:
        scenes = selected_scenes if part in ("files", "rtsp") else all_scenes
        context = BenchmarkContext(plugins, gallery_directory, baseline, scenes, single_frame_video)
        PARTS[part](context)


if __name__ == "__main__":
    main()
