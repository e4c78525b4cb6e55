"""The base class of each plugin kind.

A plugin is a frozen dataclass that inherits from one of these. Its fields are its options, and
`__post_init__` raises ValueError for an invalid value. Expensive resources load on first use. The
core calls a plugin from one thread at a time.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from streamrec.api.model_files import ModelFile
from streamrec.api.values import Detections, Face, Image, Labels, Matrix, Vector


class Plugin:
    """The class attributes that all kinds share."""

    model_files: ClassVar[tuple[ModelFile, ...]] = ()
    """Fetched before any camera starts, and listed by `streamrec models`."""
    revision: ClassVar[int] = 1
    """Increment it when results change, to invalidate cached features and calibrations."""
    execution_options: ClassVar[frozenset[str]] = frozenset()
    """The options, such as a device, that do not affect results, and so are not fingerprinted."""


class Detector(Plugin, ABC):
    """Detects faces. The core chooses the regions of interest and their scale."""

    gives_landmarks: ClassVar[bool] = False
    smallest_face: ClassVar[int] = 24
    """The minimum detectable face width, in pixels."""
    best_face: ClassVar[int] = 48
    """The face width in pixels at which detection is both precise and cheap."""

    @abstractmethod
    def detect(self, image: Image) -> Detections: ...

    def detect_each(self, images: Sequence[Image]) -> list[Detections]:
        """Detect in one or more images of equal size, from any cameras. Override it to batch."""
        return [self.detect(image) for image in images]


class Features(Plugin, ABC):
    """Maps faces to vectors, such that the vectors of one person are close together."""

    needs_landmarks: ClassVar[bool] = False
    smallest_face: ClassVar[int] = 24
    """The minimum face width for extraction, in pixels."""
    same_face: ClassVar[float] = -1.0
    """Vectors with a lower cosine similarity are of different people. -1 disables this test."""
    same_person: ClassVar[float] = 0.999
    """Sets whose means have a higher cosine similarity are of the same person."""
    same_view: ClassVar[float] = 0.999
    """Vectors with a higher cosine similarity are of near-duplicate images."""

    @abstractmethod
    def extract(self, faces: Sequence[Face]) -> Matrix:
        """Return a matrix of shape (len(faces), dimensions). Faces may be from several cameras."""


class SetModel[Model](Plugin, ABC):
    """Summarises a set of samples."""

    produces: ClassVar[type]

    @abstractmethod
    def fit(self, samples: Matrix) -> Model:
        """`samples` has the shape (n, dimensions) with n ≥ 1, and must not be modified."""


class Scorer[Model](ABC):
    """A gallery that `Distance.prepare` has made ready for queries."""

    @abstractmethod
    def distances(self, probe: Model) -> Vector:
        """Return a finite distance to each set, in gallery order. Smaller is a better match."""

    def nearest(self, probe: Model, people: int) -> Vector:
        """Like `distances`, but only the best set of each of the nearest `people` is required.

        The other entries may be infinite. Override it if a lower bound lets you prune sets.
        """
        return self.distances(probe)


class Distance[Model](Plugin, ABC):
    """Compares a probe's set model with the gallery's."""

    accepts: ClassVar[type]
    default_set_model: ClassVar[str]
    learns_from_gallery: ClassVar[bool] = False
    """Whether the distance to one set depends on the gallery's other sets."""

    @abstractmethod
    def prepare(self, gallery: Sequence[Model], labels: Labels) -> Scorer[Model]:
        """Index or train on one or more sets. Sets of the same person have equal `labels`."""


class PairwiseDistance[Model](Distance[Model]):
    """A distance that is a plain function of two sets."""

    @abstractmethod
    def between(self, probe: Model, enrolled: Model) -> float: ...

    def prepare(self, gallery: Sequence[Model], labels: Labels) -> Scorer[Model]:
        return _PairwiseScorer(self, tuple(gallery))


@dataclass(frozen=True)
class _PairwiseScorer[Model](Scorer[Model]):
    distance: PairwiseDistance[Model]
    gallery: tuple[Model, ...]

    def distances(self, probe: Model) -> Vector:
        return np.array([self.distance.between(probe, enrolled) for enrolled in self.gallery])
