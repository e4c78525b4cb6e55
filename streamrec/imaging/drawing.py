"""Draws track boxes and labels on an image, for annotated video and previews."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2

from streamrec.api import Box, Image
from streamrec.wire.events import Outcome

type BgrColor = tuple[int, int, int]

OUTCOME_COLORS: dict[Outcome, BgrColor] = {
    "identified": (110, 200, 60),
    "unknown": (40, 170, 250),
    "unclear": (200, 200, 200),
}
_TEXT_COLOR = (20, 20, 20)


class TrackAnnotation(NamedTuple):
    box: Box
    outcome: Outcome
    name: str | None


def draw_annotations(
    image: Image, annotations: Iterable[TrackAnnotation], scale: float = 1.0
) -> None:
    """Draw in place. `scale` converts the boxes from frame coordinates to those of `image`."""
    font_size = max(13, image.shape[0] // 36)
    for box, outcome, name in annotations:
        x, y, width, height = (round(value * scale) for value in box)
        color = OUTCOME_COLORS[outcome]
        cv2.rectangle(image, (x, y), (x + width, y + height), color, max(2, font_size // 10))
        if outcome != "unclear":
            draw_label(image, name or outcome, (x, y), color, font_size)


def draw_label(
    image: Image, text: str, bottom_left: tuple[int, int], color: BgrColor, font_size: int
) -> None:
    """Draw `text` on a rectangle of `color`, which is shifted if necessary to fit in `image`."""
    font, padding = cv2.FontFace("sans"), font_size // 3
    width = cv2.getTextSize((0, 0), text, (0, 0), font, font_size)[2] + 2 * padding
    height = font_size + 2 * padding
    x, y = max(0, min(bottom_left[0], image.shape[1] - width)), max(bottom_left[1], height)
    cv2.rectangle(image, (x, y - height), (x + width, y), color, cv2.FILLED)
    text_origin = x + padding, y - padding - font_size // 8
    cv2.putText(image, text, text_origin, _TEXT_COLOR, font, font_size)
