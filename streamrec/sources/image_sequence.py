"""A source that plays a directory of images, or a single image, as video."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamrec.api import Image
from streamrec.config import CameraSettings
from streamrec.errors import StreamrecError
from streamrec.imaging.frame import Frame, FrameTimestamp, ImageFrame
from streamrec.imaging.image_io import build_natural_sort_key, is_image_file, read_image
from streamrec.sources.parameters import CaptureParameters
from streamrec.sources.source import Source, SourceError
from streamrec.sources.timestamps import compute_slot_index

log = logging.getLogger(__name__)


def is_image_sequence(path: Path) -> bool:
    try:
        return path.is_dir() or (path.is_file() and is_image_file(path))
    except OSError:
        return False  # the video source reports the error


class ImageSequenceSource(Source):
    def __init__(
        self, path: Path, settings: CameraSettings, is_paced: bool, parameters: CaptureParameters
    ) -> None:
        super().__init__(parameters)
        self._path = path
        self._settings = settings
        self._is_paced = is_paced
        self._image_paths = _list_images(path) if path.is_dir() else [path]
        self.frame_rate = frame_rate = parameters.image_sequence_frame_rate
        # A single image is repeated for one second.
        self._repeat_count = frame_rate if len(self._image_paths) == 1 else 1
        self.duration_seconds = len(self._image_paths) * self._repeat_count / frame_rate

    def read_frames(self) -> Iterator[Frame]:
        last_output_slot = -1
        for frame_index, image in self._read_images():
            stream_time = frame_index / self.frame_rate
            if self._is_paced:
                self._pace_playback(stream_time)
            if self._interrupt_event.is_set():
                return
            self.last_progress_time = time.monotonic()
            if (slot := compute_slot_index(stream_time, self._settings.fps)) > last_output_slot:
                last_output_slot = slot
                yield ImageFrame(image, FrameTimestamp(stream_time, time.time(), stream_time))
        if last_output_slot < 0:
            raise SourceError(f"No image in {self._path} can be read.")

    def close(self) -> None:
        """No file stays open between frames."""

    def _read_images(self) -> Iterator[tuple[int, Image]]:
        """Yield (frame index, upright image). An unreadable file leaves a gap in the indices."""
        for file_index, path in enumerate(self._image_paths):
            try:
                image = read_image(path)
            except StreamrecError as error:
                if len(self._image_paths) == 1:
                    raise SourceError(str(error)) from None
                log.warning("Skipped %r: %s", path.name, error)
                continue
            upright_image = np.ascontiguousarray(np.rot90(image, -self._settings.rotate // 90))
            for repeat_index in range(self._repeat_count):
                yield file_index + repeat_index, upright_image


def _list_images(directory: Path) -> list[Path]:
    try:
        paths = [path for path in directory.iterdir() if path.is_file() and is_image_file(path)]
    except OSError as error:
        raise SourceError(f"Cannot read {directory}: {error.strerror}.") from None
    if not paths:
        raise SourceError(f"There are no images in {directory}.")
    return sorted(paths, key=build_natural_sort_key)
