"""The values that pass between the core and its plugins."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]
"""Of shape (height, width, 3), in BGR order."""
type Vector = NDArray[np.floating[Any]]
type Matrix = NDArray[np.floating[Any]]
type Labels = NDArray[np.intp]


class Box(NamedTuple):
    """A rectangle in pixels. It may extend outside its image."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2


@dataclass(frozen=True, eq=False)
class Detections:
    """The faces in one image, one per row."""

    boxes: Matrix
    """n × 4: x, y, width, height."""
    scores: Vector
    """From 0 to 1. The core tracks faces from 0.5, and embeds them from 0.8."""
    landmarks: Matrix | None = None
    """n × 5 × 2: the eyes, the nose tip and the mouth corners, the image's left first."""

    def __post_init__(self) -> None:
        count = len(self.scores)
        expected_shapes = {"boxes": (count, 4), "scores": (count,), "landmarks": (count, 5, 2)}
        for name, shape in expected_shapes.items():
            array = getattr(self, name)
            if array is not None and not (array.shape == shape and np.isfinite(array).all()):
                raise ValueError(f"{name} must be finite with shape {shape}, not {array.shape}")

    def __len__(self) -> int:
        return len(self.scores)

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((0, 4)), np.empty(0))


@dataclass(frozen=True, eq=False)
class Face:
    """A face crop with a margin. `box` and `landmarks` are in the pixel coordinates of `image`."""

    image: Image
    box: Box
    landmarks: Matrix | None = None
    score: float = 1.0
