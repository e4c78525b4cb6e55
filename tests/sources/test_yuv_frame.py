"""Pixel formats, colour spaces, rotation and cropping of decoded frames."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.imaging.frame import FrameTimestamp, ImageFrame
from streamrec.imaging.geometry import Rect
from streamrec.sources.yuv_frame import YuvFrame
from tests.sources.helpers import compute_mean_error, encode_video, make_gradient, read_all_frames


@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [
        ("ffv1", "yuv420p"),
        ("ffv1", "yuv422p"),
        ("ffv1", "yuv444p"),
        ("ffv1", "yuv411p"),
        ("ffv1", "yuv420p10le"),
        ("ffv1", "bgr0"),
        ("png", "rgb24"),
        ("mjpeg", "yuvj420p"),
        ("mjpeg", "yuvj422p"),
        ("rawvideo", "yuyv422"),
        ("rawvideo", "nv12"),
    ],
)
def test_pixel_format_is_converted_at_odd_size(tmp_path, codec, pix_fmt):
    image = make_gradient(162, 96) if codec == "rawvideo" else make_gradient(161, 97)
    (frame,) = read_all_frames(encode_video(tmp_path / "a.nut", [image], codec, {}, pix_fmt))
    assert compute_mean_error(frame, image) < 3


def test_grayscale_video_is_converted(tmp_path):
    image = cv2.cvtColor(make_gradient()[..., 0], cv2.COLOR_GRAY2BGR)
    (frame,) = read_all_frames(encode_video(tmp_path / "a.mkv", [image], "ffv1", {}, "gray"))
    assert compute_mean_error(frame, image) < 2


@pytest.mark.parametrize("colorspace", ["ITU601", "ITU709", "BT2020"])
@pytest.mark.parametrize("color_range", ["MPEG", "JPEG"])
def test_declared_colorspace_and_range_are_applied(colorspace, color_range):
    av_frame = av.VideoFrame.from_ndarray(make_gradient(), format="bgr24").reformat(
        format="yuv420p", dst_colorspace=colorspace, dst_color_range=color_range
    )
    assert compute_mean_error(YuvFrame(av_frame, 0, FrameTimestamp()), make_gradient()) < 1.5


@given(
    rotation_degrees=st.sampled_from([0, 90, 180, 270]),
    left=st.integers(-20, 170),
    top=st.integers(-20, 170),
    width=st.integers(1, 60),
    scale=st.floats(0.1, 3),
)
def test_crop_matches_crop_of_upright_image(rotation_degrees, left, top, width, scale):
    image = make_gradient(161, 97)
    av_frame = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(format="yuv420p")
    frame = YuvFrame(av_frame, rotation_degrees, FrameTimestamp())
    expected = ImageFrame(np.ascontiguousarray(np.rot90(image, -rotation_degrees // 90)))
    rect = Rect(left, top, left + width, top + width + 3)
    assert frame.bounds == expected.bounds
    np.testing.assert_allclose(
        frame.crop_image(rect, scale), expected.crop_image(rect, scale), atol=12
    )
    assert np.corrcoef(frame.thumbnail.ravel(), expected.thumbnail.ravel())[0, 1] > 0.99


def test_thumbnail_suppresses_noise():
    planes = np.random.default_rng(0).normal(128, 8, (1620, 1920)).astype(np.uint8)
    frame = YuvFrame(av.VideoFrame.from_ndarray(planes, format="yuv420p"), 0, FrameTimestamp())
    assert frame.thumbnail.shape == (108, 192)
    assert frame.thumbnail.std() < 2.2


@pytest.mark.parametrize(
    ("display_rotation", "rotate"), [(-90, 0), (90, 0), (180, 0), (0, 90), (-90, 90)]
)
def test_display_rotation_and_rotate_setting_are_combined(tmp_path, display_rotation, rotate):
    image = np.ascontiguousarray(np.rot90(make_gradient(), (rotate - display_rotation) // 90))
    path = encode_video(
        tmp_path / "phone.mp4",
        [image],
        configure_stream=lambda stream: stream.set_display_rotation(display_rotation),
    )
    (frame,) = read_all_frames(path, rotate=rotate)
    assert compute_mean_error(frame, make_gradient()) < 4
