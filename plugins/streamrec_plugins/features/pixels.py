"""The ProNN and MMD papers' features: the face box in grayscale, resized and equalised."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamrec.api import Face, Features, Matrix, hookimpl
from streamrec_plugins.features.alignment import crop_gray_patch
from streamrec_plugins.options import validate_option


@dataclass(frozen=True)
class Pixels(Features):
    """Histogram-equalised grey values from 0 to 1, as in the papers."""

    side: int = 20
    """The width and height of the resized face, in pixels."""

    smallest_face = 20
    same_face = 0.7
    same_person = 0.99
    same_view = 0.995

    def __post_init__(self) -> None:
        validate_option(4 <= self.side <= 112, f"side must be from 4 to 112, not {self.side}")

    def extract(self, faces: Sequence[Face]) -> Matrix:
        """Return (faces, side²)."""
        patches = [crop_gray_patch(face.image, face.box, self.side, self.side) for face in faces]
        equalised = np.array([cv2.equalizeHist(patch) for patch in patches], np.float32)
        return equalised.reshape(len(faces), self.side**2) / 255


@hookimpl
def streamrec_features() -> type[Pixels]:
    return Pixels
