"""Histograms of uniform local binary patterns (Ahonen, Hadid and Pietikäinen, 2006).

A pixel's code has one bit for each of 8 neighbours, set where the neighbour is brighter. The
feature vector concatenates the histograms of those codes over a grid of cells.

Departures from the paper:

- Each cell is pooled with its mirror image, which halves the dimension and offsets side lighting.
- Frequencies are square-rooted, so the Euclidean distance between vectors is the Hellinger
  distance between histograms. The paper uses χ².
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from streamrec.api import Box, Face, Features, Image, Matrix, Vector, hookimpl
from streamrec_plugins.features.alignment import align_face, crop_gray_patch

GRID_ROWS, GRID_COLUMNS = 10, 3  # cells in each half of the face
CELL_HEIGHT, CELL_WIDTH = 6, 8  # pixels
GRID_HEIGHT, GRID_WIDTH = GRID_ROWS * CELL_HEIGHT, GRID_COLUMNS * CELL_WIDTH
RADIUS_PIXELS = 3
NEIGHBOUR_OFFSETS = (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)

# Fractions of the face box that exclude hair and background.
INNER_WIDTH_FRACTION, INNER_HEIGHT_FRACTION = 0.75, 0.95
ALIGNED_BOX = Box(8, 15, 96, 96)  # the Haar detector's box in an aligned face

# A code is uniform if it has at most two circular bit transitions. All others share the last bin.
UNIFORM_CODES = [
    code for code in range(256) if (code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2
]
BIN_COUNT = len(UNIFORM_CODES) + 1
BIN_BY_CODE = np.array(
    [UNIFORM_CODES.index(code) if code in UNIFORM_CODES else BIN_COUNT - 1 for code in range(256)]
)
CELL_BY_PIXEL = np.kron(
    np.arange(GRID_ROWS * GRID_COLUMNS).reshape(GRID_ROWS, GRID_COLUMNS),
    np.ones((CELL_HEIGHT, CELL_WIDTH), int),
)
DIMENSIONS = GRID_ROWS * GRID_COLUMNS * BIN_COUNT


@dataclass(frozen=True)
class Lbp(Features):
    """Local texture histograms: unit vectors of 1,770 dimensions. It needs no download."""

    smallest_face = 28
    same_face = 0.45
    same_person = 0.88
    same_view = 0.92

    def extract(self, faces: Sequence[Face]) -> Matrix:
        """Return (faces, 1770) unit vectors."""
        vectors = [_compute_histograms(_crop_inner_face(face)) for face in faces]
        return np.array(vectors, np.float32).reshape(len(faces), DIMENSIONS)


def _crop_inner_face(face: Face) -> Image:
    """Return (66, 54) in grayscale: both halves of the grid, with a margin of RADIUS_PIXELS."""
    if face.landmarks is None:
        image, box = face.image, face.box
    else:
        image, box = align_face(face), ALIGNED_BOX
    side = math.sqrt(box.width * box.height)
    width, height = side * INNER_WIDTH_FRACTION, side * INNER_HEIGHT_FRACTION
    x, y = box.centre
    inner_box = Box(x - width / 2, y - height / 2, width, height)
    return crop_gray_patch(
        image, inner_box, 2 * (GRID_WIDTH + RADIUS_PIXELS), GRID_HEIGHT + 2 * RADIUS_PIXELS
    )


def _compute_histograms(gray_patch: Image) -> Vector:
    blurred = cv2.GaussianBlur(gray_patch.astype(np.float32), (0, 0), 0.8)
    mirror_pair = np.stack([blurred, blurred[:, ::-1]])

    def crop_left_half(row_offset: int, column_offset: int) -> Matrix:
        top, left = RADIUS_PIXELS * (1 + row_offset), RADIUS_PIXELS * (1 + column_offset)
        return mirror_pair[:, top : top + GRID_HEIGHT, left : left + GRID_WIDTH]

    neighbours = np.stack([crop_left_half(*offset) for offset in NEIGHBOUR_OFFSETS], axis=-1)
    is_brighter = neighbours > crop_left_half(0, 0)[..., None]
    codes = np.packbits(is_brighter).reshape(2, GRID_HEIGHT, GRID_WIDTH)
    bin_indices = CELL_BY_PIXEL * BIN_COUNT + BIN_BY_CODE[codes]
    return np.sqrt(np.bincount(bin_indices.ravel(), minlength=DIMENSIONS) / codes.size)


@hookimpl
def streamrec_features() -> type[Lbp]:
    return Lbp
