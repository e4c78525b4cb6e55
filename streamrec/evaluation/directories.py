"""Reads one directory per person, with videos, image sets, single photos and .npz files."""

from collections.abc import Callable, Iterator
from pathlib import Path

from streamrec.api import Image
from streamrec.errors import StreamrecError
from streamrec.evaluation.dataset import LabelledSet
from streamrec.evaluation.extraction import ExtractionOptions, FeatureExtractor
from streamrec.evaluation.npz_file import NpzFile, is_npz_file
from streamrec.imaging.image_io import (
    build_natural_sort_key,
    is_image_file,
    is_video_file,
    read_image,
)


def list_person_directories(root: Path) -> list[Path]:
    if directories := [path for path in _list_entries(root) if path.is_dir()]:
        return directories
    raise StreamrecError(
        f"{root} has no subdirectories. Give a directory with one for each person, or a .npz file."
    )


def load_first_npz_file(directories: list[Path]) -> NpzFile | None:
    """Load the first .npz file that lies directly in one of `directories`."""
    paths = (path for directory in directories for path in _list_entries(directory))
    return next(map(NpzFile, filter(is_npz_file, paths)), None)


class DirectoryReader:
    """Calls `on_warning` with a message for each file or person that it skips."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        options: ExtractionOptions,
        on_warning: Callable[[str], None],
    ) -> None:
        self._extractor = extractor
        self._options = options
        self._on_warning = on_warning

    def read_person(self, directory: Path) -> list[LabelledSet]:
        """Each video and each subdirectory is one set. Photos at the top level are ungrouped."""
        all_sets = self._read_sets(directory, directory.name, is_ungrouped=True)
        sets = [labelled_set for labelled_set in all_sets if len(labelled_set.samples)]
        if not sets:
            self._on_warning(f"Skipped {directory}: no face was detected.")
        return sets

    def _read_sets(
        self, directory: Path, label: str, *, is_ungrouped: bool
    ) -> Iterator[LabelledSet]:
        paths = _list_entries(directory)
        samples = self._extractor.extract_from_images(
            self._read_images(paths), is_cropped=self._options.is_cropped
        )
        yield LabelledSet(label, samples, is_ungrouped=is_ungrouped)
        for path in paths:
            if path.is_dir():
                is_symlink_loop = directory.resolve().is_relative_to(path.resolve())
                if not is_symlink_loop:
                    yield from self._read_sets(path, label, is_ungrouped=False)
            elif is_npz_file(path):
                for samples in NpzFile(path).read_unlabelled_sets(self._extractor):
                    yield LabelledSet(label, samples)
            elif is_video_file(path):
                yield from self._read_video(path, label)

    def _read_images(self, paths: list[Path]) -> Iterator[Image]:
        for path in filter(is_image_file, paths):
            try:
                yield read_image(path)
            except StreamrecError as error:
                self._on_warning(f"{error} It is skipped.")

    def _read_video(self, path: Path, label: str) -> Iterator[LabelledSet]:
        is_cropped = self._options.is_cropped
        try:
            if self._options.is_per_frame or is_cropped:
                tracks = self._extractor.extract_from_frames(path, is_cropped=is_cropped)
            else:
                tracks = self._extractor.extract_from_tracks(path)
        except StreamrecError as error:
            self._on_warning(f"Skipped {path}: {error}")
            return
        if tracks:
            longest_track = max(tracks, key=lambda track: len(track.samples))
            yield LabelledSet(label, longest_track.samples, longest_track.stream_times)
        else:
            self._on_warning(f"Skipped {path}: no usable face was detected.")


def _list_entries(directory: Path) -> list[Path]:
    """List the entries that are not hidden, in natural order."""
    paths = (path for path in directory.iterdir() if not path.name.startswith("."))
    return sorted(paths, key=build_natural_sort_key)
