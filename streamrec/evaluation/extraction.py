"""Extracts feature vectors from images and videos."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamrec.api import Box, Face, Image, Matrix, Vector
from streamrec.config import CameraSettings
from streamrec.detection.photos import crop_photo_faces
from streamrec.enrolment.video_tracks import sample_video
from streamrec.evaluation.dataset import LabelledSet
from streamrec.imaging.frame import resize_image
from streamrec.registry import Plugins
from streamrec.sources import open_source

MAX_FALSE_CROPS = 500
FALSE_CROP_SIDE_PIXELS = 48
_FALSE_CROP_LANDMARKS = FALSE_CROP_SIDE_PIXELS * np.array(
    [[0.3, 0.4], [0.7, 0.4], [0.5, 0.6], [0.35, 0.8], [0.65, 0.8]]
)
MAX_FRAMES_PER_SECOND = 60


@dataclass(frozen=True)
class ExtractionOptions:
    is_cropped: bool = False
    """Each image or frame is already a face crop."""
    is_per_frame: bool = False
    """Take the most prominent face of every frame, as in the papers, not a track's samples."""


class FeatureExtractor:
    """Also keeps random crops of its inputs, from which it simulates false detections."""

    def __init__(self, plugins: Plugins, seed: int = 0) -> None:
        self.faceless_image_count = 0
        self._plugins = plugins
        self._rng = np.random.default_rng(seed)
        self._false_crops: list[Image] = []
        self._seen_image_count = 0

    def extract_from_images(self, images: Iterable[Image], *, is_cropped: bool) -> Matrix:
        """Return one row for each image in which a face is detected."""
        vectors = (self._extract_vector(image, is_cropped=is_cropped) for image in images)
        return np.array([vector for vector in vectors if vector is not None])

    def extract_from_frames(self, path: Path, *, is_cropped: bool) -> list[LabelledSet]:
        """Return at most one set, with the most prominent face of each frame of a video."""
        vectors_by_time: dict[float, Vector] = {}
        settings = CameraSettings(url=str(path.absolute()), fps=MAX_FRAMES_PER_SECOND)
        with open_source(settings) as source:
            for frame in source.read_frames():
                vector = self._extract_vector(frame.crop_image(frame.bounds), is_cropped=is_cropped)
                if vector is not None:
                    vectors_by_time[frame.timestamp.stream_time] = vector
        return [_build_timed_set(path.name, vectors_by_time)] if vectors_by_time else []

    def extract_from_tracks(self, path: Path) -> list[LabelledSet]:
        """Return a set for each track id, with every sample that the pipeline takes, in order."""
        tracks: dict[str, dict[float, Vector]] = {}
        for snapshot in sample_video(path, self._plugins):
            vectors_by_time = tracks.setdefault(snapshot.track_id, {})
            for sample in snapshot.samples:
                if sample.stream_time not in vectors_by_time:
                    vectors_by_time[sample.stream_time] = sample.vector
                    self._sample_false_crop(sample.face.image)
        return [
            _build_timed_set(track_id, vectors_by_time)
            for track_id, vectors_by_time in tracks.items()
            if vectors_by_time
        ]

    def extract_false_detections(self) -> Matrix | None:
        """Return the features of random crops of the images so far, or None if there were none."""
        box = Box(0, 0, FALSE_CROP_SIDE_PIXELS, FALSE_CROP_SIDE_PIXELS)
        faces = [Face(crop, box, _FALSE_CROP_LANDMARKS) for crop in self._false_crops]
        return self._plugins.features.extract(faces) if faces else None

    def _extract_vector(self, image: Image, *, is_cropped: bool) -> Vector | None:
        self._sample_false_crop(image)
        if is_cropped and not self._plugins.features.needs_landmarks:
            faces = [Face(image, Box(0, 0, image.shape[1], image.shape[0]))]
        else:
            faces = crop_photo_faces(self._plugins.detector, image)[:1]
        self.faceless_image_count += not faces
        return self._plugins.features.extract(faces)[0] if faces else None

    def _sample_false_crop(self, image: Image) -> None:
        """Reservoir-sample a random crop, rotated by 90, 180 or 270° so that no face is upright."""
        self._seen_image_count += 1
        index = int(self._rng.integers(self._seen_image_count))
        if index >= MAX_FALSE_CROPS:
            return
        side = max(1, round(min(image.shape[:2]) * self._rng.uniform(0.3, 0.6)))
        top, left = (int(self._rng.integers(size - side + 1)) for size in image.shape[:2])
        crop = image[top : top + side, left : left + side]
        crop = resize_image(crop, FALSE_CROP_SIDE_PIXELS, FALSE_CROP_SIDE_PIXELS)
        crop = np.rot90(crop, int(self._rng.integers(1, 4))).copy()
        if len(self._false_crops) < MAX_FALSE_CROPS:
            self._false_crops.append(crop)
        else:
            self._false_crops[index] = crop


def _build_timed_set(label: str, vectors_by_time: dict[float, Vector]) -> LabelledSet:
    samples = np.array(list(vectors_by_time.values()))
    return LabelledSet(label, samples, np.array(list(vectors_by_time)))
