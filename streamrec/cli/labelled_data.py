"""Reads labelled data for `evaluate` and `calibrate`, with a progress bar and warnings."""

from itertools import chain
from pathlib import Path

from streamrec.cli.output import create_progress_bar, print_notice
from streamrec.errors import StreamrecError
from streamrec.evaluation.dataset import Dataset
from streamrec.evaluation.directories import (
    DirectoryReader,
    list_person_directories,
    load_first_npz_file,
)
from streamrec.evaluation.extraction import ExtractionOptions, FeatureExtractor
from streamrec.evaluation.npz_file import NpzFile, is_npz_file
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins


class LabelledData:
    """A .npz file, or a directory with one subdirectory per person."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise StreamrecError(f"There is no file or directory {path}.")
        if not (path.is_dir() or is_npz_file(path)):
            raise StreamrecError(f"{path} is neither a directory nor a .npz file.")
        self._path = path
        self._directories = list_person_directories(path) if path.is_dir() else []
        self._npz_file = load_first_npz_file(self._directories) if path.is_dir() else NpzFile(path)

    @property
    def has_arrays(self) -> bool:
        return self._npz_file is not None

    @property
    def has_features(self) -> bool:
        return self._npz_file is not None and self._npz_file.has_features

    def read_dataset(
        self, plugins: Plugins, options: ExtractionOptions, *, needs_false_detections: bool = False
    ) -> Dataset:
        limit_library_threads()
        extractor = FeatureExtractor(plugins)
        if self._npz_file and not self._directories:
            dataset = self._npz_file.read_dataset(extractor)
        else:
            if not self.has_arrays and (plugins.features.needs_landmarks or not options.is_cropped):
                plugins.fetch_models()  # fail once here, instead of skipping every video
            reader = DirectoryReader(extractor, options, print_notice)
            with create_progress_bar() as progress_bar:
                directories = progress_bar.track(self._directories, description="Reading")
                dataset = Dataset(tuple(chain.from_iterable(map(reader.read_person, directories))))
        if extractor.faceless_image_count:
            print_notice(
                f"Images skipped because no face was detected: {extractor.faceless_image_count}."
            )
        dimensions = {labelled_set.samples.shape[1] for labelled_set in dataset.sets}
        if len(dimensions) > 1:
            raise StreamrecError(
                f"The features in {self._path} differ in length: {sorted(dimensions)}."
            )
        if needs_false_detections and dataset.false_detections is None:
            return Dataset(dataset.sets, extractor.extract_false_detections())
        return dataset
