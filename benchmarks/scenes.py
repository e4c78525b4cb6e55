"""The videos of the speed benchmark, built once from the research data.

Scenes are 1080p H.264 at 25 fps, with a camera's settings: a keyframe every 2 s, no B-frames, at
most 4 Mbit/s. Upscaling smooths the source clips, so sensor noise is added afterwards.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import get_or_build_cached
from streamrec.api import Image

SCENE_SIZE = 1920, 1080
FRAME_RATE = 25
GOP_FRAMES = 2 * FRAME_RATE
SEGMENT_FRAMES = 10 * FRAME_RATE
"""A quiet scene is one encoded segment of this length, repeated."""
NOISE_LEVELS = 3.0
"""The standard deviation, in grey levels, of the noise on each pixel of each frame."""
CAMERA_ENCODER_OPTIONS = {
    "preset": "veryfast",
    "tune": "zerolatency",
    "crf": "23",
    "maxrate": "4M",
    "bufsize": "8M",
    "x264-params": f"keyint={GOP_FRAMES}:scenecut=0:sliced-threads=0",
}
DOORWAY_VIDEO = "chokepoint/P2E_S5_C1.1.mp4"
SEATED_PERSON_VIDEO = "intel/signers/book.mkv"
VISIT_START_SECONDS, VISIT_END_SECONDS = 2.6, 7.6
"""Within each minute of the scene `visits`."""


@dataclass(frozen=True)
class Scene:
    name: str
    title: str
    path: Path
    duration_seconds: float

    def build_loop(self, repeat_count: int) -> Path:
        """Return a cached playlist that plays the scene `repeat_count` times."""
        return get_or_build_cached(
            f"{self.path.stem}-{repeat_count}.ffconcat",
            lambda path: _write_playlist(path, [self.path] * repeat_count),
        )


def build_scenes(data_directory: Path) -> list[Scene]:
    doorway_path = data_directory / DOORWAY_VIDEO
    background = next(read_clip(doorway_path, 3, 4))
    visit_images = itertools.chain(
        [background] * round(VISIT_START_SECONDS * FRAME_RATE),
        read_clip(doorway_path, 3.2, 3.2 + VISIT_END_SECONDS - VISIT_START_SECONDS),
        [background] * (SEGMENT_FRAMES - round(VISIT_END_SECONDS * FRAME_RATE)),
    )
    seated_image = next(read_clip(data_directory / SEATED_PERSON_VIDEO, 0.2, 1))
    empty = _build_segment("empty", [background] * SEGMENT_FRAMES)
    clean = _build_segment("clean", [background] * SEGMENT_FRAMES, NOISE_LEVELS / 2)
    light = _build_segment("light", append_reversed(read_clip(doorway_path, 0, 3)))
    seated = _build_segment("sitter", _animate_sway(seated_image))
    crowd = _build_segment("crowd", read_clip(doorway_path, 0, 26))
    visit = _build_segment("visit", visit_images)
    return [
        _build_scene("crowd", "A crowd walking through", [crowd]),
        _build_scene("empty", "An empty scene", [empty] * 6),
        _build_scene("clean", "An empty scene, half the noise", [clean] * 6),
        _build_scene("light", "An empty scene, exposure hunting", [light] * 5),
        _build_scene("visits", "A visit of 5 s every minute", [visit] + [empty] * 5),
        _build_scene("sitting", "Someone sitting still", [seated] * 6),
    ]


def read_clip(path: Path, start_seconds: float, end_seconds: float) -> Iterator[Image]:
    """Yield part of a video at FRAME_RATE, cropped to 16:9 from the top."""
    next_index = round(start_seconds * FRAME_RATE)
    with av.open(path) as container:
        for frame in container.decode(video=0):
            if next_index == round(end_seconds * FRAME_RATE):
                return
            if frame.time >= next_index / FRAME_RATE:
                next_index += 1
                yield frame.to_ndarray(format="bgr24")[: frame.width * 9 // 16]


def append_reversed(images: Iterable[Image]) -> Iterator[Image]:
    """Yield `images` forwards and then backwards, so that the result loops without a jump."""
    forward_images = list(images)
    yield from forward_images + forward_images[::-1]


def encode_noisy_video(
    path: Path,
    images: Iterable[Image],
    noise_levels: float,
    size: tuple[int, int] = SCENE_SIZE,
    codec: str = "libx264",
    options: dict[str, str] = CAMERA_ENCODER_OPTIONS,
) -> None:
    """Resize to `size`, and add Gaussian luma noise with the standard deviation `noise_levels`."""
    width, height = size
    random = np.random.default_rng(0)
    noise_pool = random.normal(0, noise_levels, 4 * width * height).round().astype(np.int8)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, FRAME_RATE, dict(options), width=width, height=height)
        for image in images:
            resized = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
            planes = cv2.cvtColor(resized, cv2.COLOR_BGR2YUV_I420)
            noise = noise_pool[random.integers(3 * width * height) :][: width * height]
            planes[:height] = cv2.add(planes[:height], noise.reshape(height, -1), dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
        container.mux(stream.encode())


def _build_segment(name: str, images: Iterable[Image], noise_levels: float = NOISE_LEVELS) -> Path:
    return get_or_build_cached(
        f"part-{name}.mp4",
        lambda path: encode_noisy_video(path, _prepend_warm_up(images), noise_levels),
    )


def _build_scene(name: str, title: str, segments: Sequence[Path]) -> Scene:
    scene_path = get_or_build_cached(
        f"scene-{name}.mp4", lambda path: _concatenate_segments(path, segments)
    )
    with av.open(scene_path) as container:
        return Scene(name, title, scene_path, container.streams.video[0].frames / FRAME_RATE)


def _animate_sway(image: Image) -> Iterator[Image]:
    """Displace the middle of `image` sinusoidally, by up to a tenth of a face's width."""
    rows, columns = np.indices(image.shape[:2], np.float32)
    weights = np.exp(-((columns / image.shape[1] - 0.5) ** 4) / 0.002) * (1 - rows / len(rows))
    for phase in np.linspace(0, 2 * np.pi, SEGMENT_FRAMES, endpoint=False, dtype=np.float32):
        shift_x, shift_y = 2.5 * np.sin(phase) * weights, 0.7 * np.sin(3 * phase) * weights
        yield cv2.remap(
            image, columns + shift_x, rows + shift_y, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )


def _prepend_warm_up(images: Iterable[Image]) -> Iterator[Image]:
    """Prepend one GOP of the first image, so that rate control settles as in a running camera."""
    remaining_images = iter(images)
    yield from [next(remaining_images)] * (GOP_FRAMES + 1)
    yield from remaining_images


def _write_playlist(path: Path, videos: Sequence[Path]) -> None:
    """FFmpeg reads the playlist as one video. `videos` must be in the directory of `path`."""
    path.write_text("ffconcat version 1.0\n" + "".join(f"file {video.name}\n" for video in videos))


def _concatenate_segments(path: Path, segments: Sequence[Path]) -> None:
    """Remux `segments` into one file, without the warm-up GOP of each."""
    frame_indices = itertools.count()
    with av.open(path, "w") as output, av.open(segments[0]) as template:
        stream = output.add_stream_from_template(template.streams.video[0])
        for segment in segments:
            with av.open(segment) as container:
                for packet in itertools.islice(container.demux(video=0), GOP_FRAMES, None):
                    if packet.size:
                        seconds = next(frame_indices) / FRAME_RATE
                        packet.pts = packet.dts = round(seconds / packet.time_base)
                        packet.stream = stream
                        output.mux(packet)
