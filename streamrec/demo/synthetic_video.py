"""Renders videos of ORL faces that move across a drawn hallway."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from streamrec.api import Box, Image, Matrix
from streamrec.demo import orl

type Size = tuple[int, int]
"""Width and height, in pixels."""

SECONDS_PER_PHOTO = 0.4
SPRITE_SIZE = 180, 420
SPRITE_HEAD_BOX = Box(44, 0, 92, 112)
"""Where the ORL photo lies in a sprite, unscaled."""
COAT_COLOURS = (96, 64, 44), (58, 62, 128), (70, 96, 60), (104, 70, 96), (48, 96, 124)


@dataclass(frozen=True)
class SyntheticPerson:
    """An ORL subject who moves in a straight line, while their photos are shown in rotation."""

    subject_id: int
    entry_seconds: float = 0.0
    exit_seconds: float = math.inf
    start: tuple[float, float] = (0.3, 0.4)
    """The head's centre on entry, as fractions of the frame's width and height."""
    end: tuple[float, float] = (0.7, 0.4)
    """The head's centre on exit, or at the end of the video if that is earlier."""
    head_width: int = 92
    """In pixels."""
    photo_numbers: Sequence[int] = range(6, 11)

    def get_head_box(self, time: float, duration_seconds: float, size: Size) -> Box | None:
        """Return the box at `time` in a video of `duration_seconds`, or None if out of view."""
        if not self.entry_seconds <= time < self.exit_seconds:
            return None
        visible_seconds = min(self.exit_seconds, duration_seconds) - self.entry_seconds
        progress = (time - self.entry_seconds) / visible_seconds
        x, y = ((1 - progress) * np.array(self.start) + progress * np.array(self.end)) * size
        height = self.head_width * SPRITE_HEAD_BOX.height / SPRITE_HEAD_BOX.width
        return Box(float(x) - self.head_width / 2, float(y) - height / 2, self.head_width, height)

    def get_photo_number(self, time: float) -> int:
        index = int((time - self.entry_seconds) / SECONDS_PER_PHOTO)
        return self.photo_numbers[index % len(self.photo_numbers)]


def render_video(
    path: Path,
    people: Sequence[SyntheticPerson],
    seconds: float = 4.0,
    size: Size = (640, 360),
    fps: int = 15,
) -> Path:
    """Write H.264 like a camera's, with a keyframe each second and no B-frames. Return `path`."""
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "crf": "20", "g": str(fps)}
        stream = container.add_stream("libx264", fps, options)
        stream.codec_context.width, stream.codec_context.height = size
        for image in render_frames(people, seconds, size, fps):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    return path


def render_frames(
    people: Sequence[SyntheticPerson], seconds: float = 4.0, size: Size = (640, 360), fps: int = 15
) -> Iterator[Image]:
    """Yield BGR images. Later entries of `people` are drawn in front of earlier ones."""
    background = _draw_hallway(size)
    for time in np.arange(round(seconds * fps)) / fps:
        image = background.copy()
        for person in people:
            if head_box := person.get_head_box(time, seconds, size):
                sprite = _draw_sprite(person.subject_id, person.get_photo_number(time))
                _blend_sprite(image, sprite, head_box)
        yield image


def _draw_hallway(size: Size) -> Image:
    """Draw a wall with a door and a window, above a floor."""
    image = np.full((360, 640, 3), (176, 186, 192), np.uint8)
    for top_left, bottom_right, colour in [
        ((0, 300), (640, 360), (92, 112, 132)),
        ((0, 290), (640, 300), (214, 220, 224)),
        ((62, 52), (188, 300), (214, 220, 224)),
        ((70, 60), (180, 300), (84, 108, 140)),
        ((424, 54), (586, 186), (214, 220, 224)),
        ((430, 60), (502, 180), (226, 204, 172)),
        ((508, 60), (580, 180), (226, 204, 172)),
    ]:
        cv2.rectangle(image, top_left, bottom_right, colour, cv2.FILLED)
    return np.asarray(cv2.resize(image, size))


@cache
def _draw_sprite(subject_id: int, photo_number: int) -> Image:
    """Draw a head above a coat, as a BGRA image of SPRITE_SIZE."""
    width, height = SPRITE_SIZE
    left, right = int(SPRITE_HEAD_BOX.x), int(SPRITE_HEAD_BOX.x + SPRITE_HEAD_BOX.width)
    bottom = int(SPRITE_HEAD_BOX.height)
    image = np.full((height, width, 3), COAT_COLOURS[subject_id % len(COAT_COLOURS)], np.uint8)
    image[:bottom, left:right] = orl.load_head_image(subject_id, photo_number)
    image[:bottom, :left] = image[:bottom, right:] = orl.BACKGROUND_LEVEL
    alpha = np.zeros((height, width), np.uint8)
    cv2.rectangle(alpha, (left + 24, 24), (right - 24, bottom), 255, cv2.FILLED)
    cv2.ellipse(alpha, (width // 2, 62), (50, 60), 0, 0, 360, 255, cv2.FILLED)
    cv2.ellipse(alpha, (width // 2, 170), (84, 58), 0, 0, 360, 255, cv2.FILLED)
    cv2.rectangle(alpha, (6, 170), (width - 6, height), 255, cv2.FILLED)
    return np.dstack([image, cv2.GaussianBlur(alpha, (0, 0), 1.5)])


def _blend_sprite(image: Image, sprite: Image, head_box: Box) -> None:
    """Alpha-blend `sprite` into `image` in place, scaled so that its head fills `head_box`."""
    scale = head_box.width / SPRITE_HEAD_BOX.width
    sprite = np.asarray(cv2.resize(sprite, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    left, top = round(head_box.x - SPRITE_HEAD_BOX.x * scale), round(head_box.y)
    bottom, right = max(0, top + sprite.shape[0]), max(0, left + sprite.shape[1])
    region = image[max(0, top) : bottom, max(0, left) : right]
    if region.size:
        clipped = sprite[max(0, -top) :, max(0, -left) :][: region.shape[0], : region.shape[1]]
        alpha: Matrix = clipped[..., 3] / np.float32(255)
        region[:] = cv2.blendLinear(clipped[..., :3], region, alpha, 1 - alpha)
