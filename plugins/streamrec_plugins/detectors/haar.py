"""Viola and Jones's cascade of Haar features, the detector of the MMD paper's experiments.

The cascade outputs no confidence, so the score comes from the number n of overlapping windows that
fire on a face: 1 − 0.5^((n − 1) / 2). That is 0.5 at 3 windows, and above 0.8 at 6.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import cv2
import numpy as np

from streamrec.api import Detections, Detector, Image, hookimpl
from streamrec_plugins.options import validate_option

CASCADE_PATH = files("cv2.data") / "haarcascade_frontalface_alt2.xml"
MIN_WINDOW_COUNT = 3


@dataclass(frozen=True)
class Haar(Detector):
    """The Viola-Jones detector, for upright frontal faces."""

    scale_step: float = 1.1
    """The size ratio between consecutive levels of the image pyramid."""

    smallest_face = 24
    best_face = 48

    def __post_init__(self) -> None:
        validate_option(
            1.01 <= self.scale_step <= 2,
            f"scale_step must be from 1.01 to 2, not {self.scale_step}",
        )

    @cached_property
    def _cascade(self) -> cv2.CascadeClassifier:
        return cv2.CascadeClassifier(str(CASCADE_PATH))

    def detect(self, image: Image) -> Detections:
        gray_image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        boxes, window_counts = self._cascade.detectMultiScale2(
            gray_image, self.scale_step, MIN_WINDOW_COUNT - 1
        )
        scores = 1 - 0.5 ** ((np.array(window_counts) - 1) / (MIN_WINDOW_COUNT - 1))
        return Detections(np.array(boxes, float).reshape(-1, 4), scores)


@hookimpl
def streamrec_detector() -> type[Haar]:
    return Haar
