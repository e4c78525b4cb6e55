"""Reads labelled images or features from a NumPy .npz file."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamrec.api import Image, Matrix
from streamrec.errors import StreamrecError
from streamrec.evaluation.dataset import Dataset, LabelledSet
from streamrec.evaluation.extraction import FeatureExtractor

MAX_UNCOMPRESSED_BYTES = 4 * 2**30
_ARRAY_NAMES = ("images", "features", "labels", "sets", "false_detections")

type Array = NDArray[Any]


def is_npz_file(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


class NpzFile:
    """A file with `images` or `features`, whose first axis indexes either samples or sets."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._arrays = self._load_arrays()
        self.has_features = "features" in self._arrays
        if not self.has_features and "images" not in self._arrays:
            raise self._make_error("it has no array called `images` or `features`")
        self._samples = self._get_numeric_array("features" if self.has_features else "images")
        has_channel_axis = self._samples.ndim > 3 and self._samples.shape[-1] in {1, 3}
        sample_axis_count = 1 if self.has_features else 2 + has_channel_axis
        leading_axis_count = self._samples.ndim - sample_axis_count
        if leading_axis_count not in {1, 2}:
            raise self._make_error(f"the shape {self._samples.shape} fits neither samples nor sets")
        self._has_set_axis = leading_axis_count == 2
        self._white_level = 1 if self._samples.max() <= 1 else max(255, self._samples.max())
        if not self.has_features and self._samples.min() < 0:
            raise self._make_error("`images` has negative values")

    def read_dataset(self, extractor: FeatureExtractor) -> Dataset:
        """Group by `labels`. Single samples are ungrouped unless the file has a `sets` array."""
        labels = self._get_column("labels")
        is_ungrouped = not self._has_set_axis and "sets" not in self._arrays
        if self._has_set_axis:
            groups = list(zip(labels, self._samples, strict=True))
        else:
            set_ids = labels if is_ungrouped else self._get_column("sets")
            rows_by_set: dict[tuple[str, str], list[int]] = {}
            for row, key in enumerate(zip(labels, set_ids, strict=True)):
                rows_by_set.setdefault(key, []).append(row)
            groups = [(label, self._samples[rows]) for (label, _), rows in rows_by_set.items()]
        sets = tuple(
            LabelledSet(label, features, is_ungrouped=is_ungrouped)
            for label, samples in groups
            if len(features := self._extract_features(samples, extractor))
        )
        return Dataset(sets, self._get_false_detections())

    def read_unlabelled_sets(self, extractor: FeatureExtractor) -> list[Matrix]:
        """Read a file in a person's directory, which needs no `labels`."""
        sets = self._samples if self._has_set_axis else self._samples[None]
        return [self._extract_features(samples, extractor) for samples in sets]

    def _extract_features(self, samples: Array, extractor: FeatureExtractor) -> Matrix:
        if self.has_features:
            return samples.astype(np.float64)
        return extractor.extract_from_images(self._convert_to_bgr(samples), is_cropped=True)

    def _convert_to_bgr(self, samples: Array) -> Iterator[Image]:
        for sample in samples:
            pixels = np.atleast_3d(np.rint(sample * (255 / self._white_level)).astype(np.uint8))
            yield np.broadcast_to(pixels[..., ::-1], (*pixels.shape[:2], 3)).copy()

    def _get_false_detections(self) -> Matrix | None:
        if not (self.has_features and "false_detections" in self._arrays):
            return None
        features = self._get_numeric_array("false_detections")
        if features.shape[1:] != self._samples.shape[-1:]:
            raise self._make_error(
                f"`false_detections` must have the shape (n, {self._samples.shape[-1]}) to match "
                f"`features`, not {features.shape}"
            )
        return features.astype(np.float64)

    def _get_numeric_array(self, name: str) -> Array:
        array = self._arrays[name]
        if not (array.dtype.kind in "buif" and array.size and np.isfinite(array).all()):
            raise self._make_error(f"`{name}` must hold finite numbers")
        return array

    def _get_column(self, name: str) -> list[str]:
        column = self._arrays.get(name, np.empty(0)).ravel()
        if len(column) != len(self._samples):
            raise self._make_error(
                f"`{name}` must have {len(self._samples)} entries, one per row, not {len(column)}"
            )
        return [str(entry) for entry in column]

    def _load_arrays(self) -> dict[str, Array]:
        try:
            with zipfile.ZipFile(self._path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
                    raise self._make_error(
                        f"its uncompressed size exceeds {MAX_UNCOMPRESSED_BYTES >> 30} GB"
                    )
            with np.load(self._path) as file:
                return {name: file[name] for name in _ARRAY_NAMES if name in file}
        except zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError:
            raise self._make_error("it is corrupt, or holds Python objects, not arrays") from None

    def _make_error(self, reason: str) -> StreamrecError:
        return StreamrecError(f"Cannot read {self._path}: {reason}.")
