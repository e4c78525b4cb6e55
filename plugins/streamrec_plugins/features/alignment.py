"""Normalises the position, scale and rotation of a face, for all feature extractors."""

import cv2
import numpy as np

from streamrec.api import Box, Face, Image, Matrix

ALIGNED_SIDE_PIXELS = 112
ARCFACE_LANDMARKS = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
"""(5, 2): the landmark positions in an aligned face."""


def align_face(face: Face) -> Image:
    """Return (112, 112, 3), warped onto ARCFACE_LANDMARKS like OpenCV's `alignCrop`."""
    if face.landmarks is None:
        raise ValueError("alignment needs landmarks, but face.landmarks is None")
    transform = estimate_similarity_transform(face.landmarks, ARCFACE_LANDMARKS)
    size = ALIGNED_SIDE_PIXELS, ALIGNED_SIDE_PIXELS
    return np.asarray(cv2.warpAffine(face.image, transform, size))


def estimate_similarity_transform(source: Matrix, target: Matrix) -> Matrix:
    """Return the (2, 3) least-squares similarity transform from `source` to `target`, both (n, 2).

    With points as complex numbers, it is the linear regression z ↦ a·z + b.
    """
    z, w = source @ (1, 1j), target @ (1, 1j)
    centred = z - z.mean()
    a = np.vdot(centred, w) / max(np.vdot(centred, centred).real, 1e-9)
    b = w.mean() - a * z.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def crop_gray_patch(image: Image, box: Box, width: int, height: int) -> Image:
    """Return `box` in grayscale, resized to (height, width). The image's border is replicated."""
    gray_image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    x, y = box.centre
    crop_size = max(1, round(box.width)), max(1, round(box.height))
    patch = cv2.getRectSubPix(gray_image, crop_size, (x - 0.5, y - 0.5))
    interpolation = cv2.INTER_AREA if crop_size[0] > width else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(patch, (width, height), interpolation=interpolation))
