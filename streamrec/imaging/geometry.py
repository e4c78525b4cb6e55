"""Rectangles and boxes, in pixels."""

import math
from typing import NamedTuple

from streamrec.api import Box


class Rect(NamedTuple):
    """Integer pixel coordinates. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def intersect(self, other: Rect) -> Rect:
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Rect(left, top, max(left, right), max(top, bottom))


def make_square(box: Box, margin: float) -> Rect:
    """Return a square centred on `box`, with a side of about `margin` × sqrt(box area).

    Its coordinates are even, so that it aligns with subsampled chroma planes.
    """
    half_side = 2 * math.ceil(math.sqrt(box.width * box.height) * margin / 4)
    x, y = (2 * round(coordinate / 2) for coordinate in box.centre)
    return Rect(x - half_side, y - half_side, x + half_side, y + half_side)


def compute_overlap(a: Box, b: Box) -> float:
    """Return the intersection area divided by the area of the smaller box, from 0 to 1."""
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(0.0, width) * max(0.0, height) / min(a.width * a.height, b.width * b.height)
