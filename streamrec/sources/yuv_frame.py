"""A decoded frame in planar YUV. Only the requested regions are scaled and converted to BGR."""

from functools import cache, cached_property

import cv2
import numpy as np
from av import VideoFrame
from av.sidedata.motionvectors import MotionVectors
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorRange

from streamrec.api import Image, Matrix
from streamrec.imaging.frame import Frame, FrameTimestamp, resize_image
from streamrec.imaging.geometry import Rect

CHROMA_SUBSAMPLING = {
    f"yuv{variant}{layout}p": factors
    for layout, factors in {"420": (2, 2), "422": (2, 1), "444": (1, 1)}.items()
    for variant in ("", "j")
}
"""(horizontal, vertical) subsampling factors of the pixel formats that need no conversion."""

_MACROBLOCK_PIXELS = 16
# Averaging 4 × 4 samples per output pixel suppresses noise at a fraction of the full cost.
_LUMA_OVERSAMPLING = 4
# (Kr, Kb) of BT.601, and of BT.709 and BT.2020 by FFmpeg's AVColorSpace value.
_DEFAULT_LUMA_COEFFICIENTS = (0.299, 0.114)
_LUMA_COEFFICIENTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}
_ROTATE_CODES = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


class YuvFrame(Frame):
    def __init__(
        self, av_frame: VideoFrame, rotation_degrees: int, timestamp: FrameTimestamp
    ) -> None:
        """`rotation_degrees` is the clockwise rotation that makes `av_frame` upright."""
        self._av_frame = av_frame
        self._rotation_degrees = rotation_degrees
        super().__init__(*self._rotate_size(av_frame.width, av_frame.height), timestamp)

    @cached_property
    def motion_field(self) -> Matrix | None:
        """Motion vectors of the upright frame's macroblocks, with shape (rows, columns, 2).

        Each is (dx, dy) in pixels, along the unrotated axes. None if the codec exports none.
        """
        av_frame = self._av_frame
        # `av_frame.side_data` would create a reference cycle that keeps the frame alive.
        side_data = SideDataContainer(av_frame).get(Type.MOTION_VECTORS)  # type: ignore[call-arg]
        if not isinstance(side_data, MotionVectors):
            return None
        vectors = side_data.to_ndarray()
        rows = vectors["dst_y"] // _MACROBLOCK_PIXELS
        columns = vectors["dst_x"] // _MACROBLOCK_PIXELS
        row_count = av_frame.height // _MACROBLOCK_PIXELS + 1
        column_count = av_frame.width // _MACROBLOCK_PIXELS + 1
        field = np.zeros((row_count, column_count, 2), np.float32)
        scaled_motion = np.column_stack([vectors["motion_x"], vectors["motion_y"]])
        motion = scaled_motion / vectors["motion_scale"][:, None]
        is_inside = (rows < row_count) & (columns < column_count)  # the coded size may be larger
        field[rows[is_inside], columns[is_inside]] = motion[is_inside]
        return np.rot90(field, -self._rotation_degrees // 90)

    def _render_luma(self, width: int, height: int) -> Image:
        width, height = self._rotate_size(width, height)
        sampled_width, sampled_height = _LUMA_OVERSAMPLING * width, _LUMA_OVERSAMPLING * height
        luma = self._planes[0]
        if luma.shape[1] > sampled_width:
            rows = luma[:: max(1, len(luma) // sampled_height)]
            luma = np.asarray(
                cv2.resize(rows, (sampled_width, sampled_height), interpolation=cv2.INTER_NEAREST)
            )
        return self._rotate_upright(resize_image(luma, width, height))

    def _render_color(self, rect: Rect, width: int, height: int) -> Image:
        left, top, right, bottom = self._map_to_planes(rect)
        width, height = self._rotate_size(width, height)
        (luma, *chroma), (x_factor, y_factor) = self._planes, self._chroma_subsampling
        rows = slice(top // y_factor, -(-bottom // y_factor))
        columns = slice(left // x_factor, -(-right // x_factor))
        views = [luma[top:bottom, left:right], *(plane[rows, columns] for plane in chroma)]
        yuv = cv2.merge([resize_image(view, width, height) for view in views])
        return self._rotate_upright(np.asarray(cv2.transform(yuv, self._bgr_matrix)))

    @cached_property
    def _planes(self) -> list[Image]:
        return [
            np.asarray(plane).reshape(plane.height, plane.line_size)[:, : plane.width]
            for plane in self._av_frame.planes
        ]

    @cached_property
    def _chroma_subsampling(self) -> tuple[int, int]:
        return CHROMA_SUBSAMPLING[self._av_frame.format.name]

    @cached_property
    def _bgr_matrix(self) -> Matrix:
        frame = self._av_frame
        is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
        return _compute_bgr_matrix(frame.colorspace, is_full_range)

    def _rotate_size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._rotation_degrees % 180 else (width, height)

    def _rotate_upright(self, image: Image) -> Image:
        if not self._rotation_degrees:
            return image
        return np.asarray(cv2.rotate(image, _ROTATE_CODES[self._rotation_degrees]))

    def _map_to_planes(self, rect: Rect) -> Rect:
        """Convert `rect` from upright coordinates to those of the unrotated luma plane."""
        width, height = self.bounds.width, self.bounds.height
        for _ in range(self._rotation_degrees // 90):
            rect = Rect(rect.top, width - rect.right, rect.bottom, width - rect.left)
            width, height = height, width
        return rect


@cache
def _compute_bgr_matrix(colorspace: int, is_full_range: bool) -> Matrix:
    """Return the 3 × 4 affine transform from (Y, U, V) to (B, G, R)."""
    red, blue = _LUMA_COEFFICIENTS.get(colorspace, _DEFAULT_LUMA_COEFFICIENTS)
    green = 1 - red - blue
    u, v = 2 * (1 - blue), 2 * (1 - red)
    linear = np.array([[1, u, 0], [1, -u * blue / green, -v * red / green], [1, 0, v]])
    if not is_full_range:
        linear *= 255 / np.array([219, 224, 224])
    black = np.array([0 if is_full_range else 16, 128, 128])
    return np.column_stack([linear, -linear @ black]).astype(np.float32)
