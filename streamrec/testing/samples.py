"""Seeded input for the checks. The faces are drawn, so that no photo has to be shipped."""

import cv2
import numpy as np

from streamrec.api import Box, Face, Image, Matrix

DIMENSION_COUNT = 64
FACE_BOX = Box(120, 24, 72, 92)
"""Far from the image's diagonal, so that swapped or unscaled coordinates miss it."""
LANDMARKS = (140, 62), (172, 62), (156, 80), (143, 95), (169, 95)


def draw_face(variant: int = 0) -> Face:
    """Draw a face that the built-in detectors find, in an image of shape (150, 230, 3)."""
    image = np.full((150, 230, 3), 90, np.uint8)
    left_eye, right_eye, nose, *_ = LANDMARKS

    def draw_ellipse(centre: tuple[int, int], axes: tuple[int, int], bgr: tuple[int, ...]) -> None:
        cv2.ellipse(image, centre, axes, 0, 0, 360, bgr, cv2.FILLED)

    draw_ellipse((156, 58), (41, 42), (30, 35, 45))
    draw_ellipse((156, 73), (35, 44), (140, 165, 210))
    for x, y in (left_eye, right_eye):
        draw_ellipse((x, y - 1), (11, 7), (105, 125, 165))
        draw_ellipse((x, y - 9), (11, 1 + variant), (45, 55, 75))
        draw_ellipse((x, y), (7, 3), (200, 200, 205))
        draw_ellipse((x, y), (4, 4), (30, 30, 35))
    draw_ellipse((nose[0], nose[1] + 3), (7 + variant, 2), (85, 105, 150))
    draw_ellipse((156, 96), (14 - 2 * variant, 3 + variant), (75, 80, 145))
    blurred: Image = np.asarray(cv2.GaussianBlur(image, (0, 0), 1.2))
    return Face(blurred, FACE_BOX, np.array(LANDMARKS, float))


def generate_noise_image(height: int, width: int) -> Image:
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def generate_sample_set(label: int, seed: int = 0, sample_count: int = 12) -> Matrix:
    """Return float32 samples, as the pipeline passes them, around the mean of person `label`."""
    person_rng = np.random.default_rng(label)
    mean = person_rng.normal(size=DIMENSION_COUNT)
    directions = person_rng.normal(size=(3, DIMENSION_COUNT))
    sample_rng = np.random.default_rng([label, seed])
    variation = sample_rng.normal(0, 0.15, (sample_count, 3)) @ directions
    offsets = variation + sample_rng.normal(0, 0.03, (sample_count, DIMENSION_COUNT))
    samples: Matrix = ((mean + offsets) / np.sqrt(DIMENSION_COUNT)).astype(np.float32)
    return samples


def generate_degenerate_sets() -> dict[str, Matrix]:
    """Return the sets by description."""
    return {
        "a set of one sample": generate_sample_set(0, sample_count=1),
        "a set of two samples": generate_sample_set(1, sample_count=2),
        "a set of identical samples": generate_sample_set(2, sample_count=1).repeat(5, axis=0),
        "a set of zeros": np.zeros((3, DIMENSION_COUNT), np.float32),
        "more samples than dimensions": generate_sample_set(3, sample_count=DIMENSION_COUNT + 6),
    }
