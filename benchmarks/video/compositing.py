"""Composites the Intel signers' clips into a 720p frame: scaled, delayed, occluded or infrared."""

import csv
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.common import get_or_build_cached
from benchmarks.scenes import FRAME_RATE, append_reversed, read_clip
from streamrec.api import Box, Detector, Image
from streamrec.detection.detections import detect_in_region
from streamrec.imaging.frame import ImageFrame

FRAME_SIZE = 1280, 720
FACE_CENTRE = 640, 300
BACKGROUND = np.full((FRAME_SIZE[1], FRAME_SIZE[0], 3), 150, np.uint8)


@dataclass(frozen=True)
class SignerClip:
    path: Path
    signer: str
    detector: Detector

    def read_images(self) -> Iterator[Image]:
        return read_clip(self.path, 0, 60)

    @cached_property
    def median_face_box(self) -> Box:
        frames = map(ImageFrame, itertools.islice(self.read_images(), 0, None, 10))
        boxes = [
            max(detections, key=lambda detection: detection.score).box
            for frame in frames
            if (detections := detect_in_region(self.detector, frame, frame.bounds, 1.0))
        ]
        return Box(*np.median(boxes, axis=0))

    def composite_images(self, face_width: float) -> Iterator[Image]:
        """Yield the clip on BACKGROUND, with its face `face_width` pixels wide at FACE_CENTRE."""
        scale = face_width / self.median_face_box.width
        shift = np.subtract(FACE_CENTRE, np.multiply(self.median_face_box.centre, scale))
        translation = np.array([[1.0, 0, shift[0]], [0, 1, shift[1]]]).round()
        for image in self.read_images():
            scaled = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            yield cv2.warpAffine(
                scaled,
                translation,
                FRAME_SIZE,
                BACKGROUND.copy(),
                borderMode=cv2.BORDER_TRANSPARENT,
            )


def load_signer_clips(data_directory: Path, detector: Detector) -> list[SignerClip]:
    directory = data_directory / "intel" / "signers"
    with (directory / "labels.csv").open() as labels_file:
        rows = csv.DictReader(labels_file)
        return [SignerClip(directory / row["file"], row["signer"], detector) for row in rows]


def prepend_background(images: Iterable[Image], frame_count: int) -> Iterator[Image]:
    return itertools.chain(itertools.repeat(BACKGROUND, frame_count), images)


def loop_images(images: Iterable[Image], seconds: float) -> Iterator[Image]:
    looped_images = itertools.cycle(append_reversed(images))
    yield from itertools.islice(looped_images, round(seconds * FRAME_RATE))


def occlude_face(
    images: Iterable[Image], start_seconds: float, end_seconds: float
) -> Iterator[Image]:
    x, y = FACE_CENTRE
    for index, image in enumerate(images):
        if start_seconds <= index / FRAME_RATE < end_seconds:
            yield cv2.rectangle(image.copy(), (x - 90, 0), (x + 90, 2 * y), (60, 70, 80), -1)
        else:
            yield image


def simulate_infrared(images: Iterable[Image]) -> Iterator[Image]:
    """Keep only the red channel, with a gamma of 0.6, blur and noise."""
    height, width = BACKGROUND.shape[:2]
    gamma_table = (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8)
    noise_pool = np.random.default_rng(0).normal(0, 6, (2 * height, width)).astype(np.int8)
    for index, image in enumerate(images):
        grey = cv2.GaussianBlur(cv2.LUT(image[..., 2], gamma_table), (0, 0), 1.0)
        grey = cv2.add(grey, noise_pool[index * 37 % height :][:height], dtype=cv2.CV_8U)
        yield cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def build_video(name: str, images: Iterable[Image]) -> Path:
    """Return the cached video `name`. `images` is consumed only if it is not cached yet."""

    def encode_video(path: Path) -> None:
        width, height = FRAME_SIZE
        options = {"preset": "superfast", "tune": "zerolatency", "crf": "23", "g": "50"}
        with av.open(path, "w") as container:
            stream = container.add_stream(
                "libx264", FRAME_RATE, options, width=width, height=height
            )
            for image in images:
                planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")))
            container.mux(stream.encode())

    return get_or_build_cached(f"video-{name}.mp4", encode_video)
