import io
import struct
import zlib
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from streamrec.demo import orl
from streamrec.imaging.image_io import (
    ImageReadError,
    build_natural_sort_key,
    is_image_file,
    is_video_file,
    read_image,
)
from tests.support import run_cli

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF")

EXIF_ORIENTATION_TAG = 0x0112
GRAY_IMAGE = orl.load_photo(5, 1)
COLOR_IMAGE = (GRAY_IMAGE * (0.6, 0.8, 1.0)).astype(np.uint8)
PILLOW_IMAGE = Image.fromarray(COLOR_IMAGE[..., ::-1])
RGB_FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"]


def encode_image(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def assert_decodes_to(data, expected):
    image = read_image(data)
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    assert np.abs(image.astype(int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [
        *((image_format, "RGB") for image_format in RGB_FORMATS),
        *((image_format, "RGBA") for image_format in ["PNG", "WEBP", "HEIF"]),
        ("JPEG", "CMYK"),
        ("TIFF", "CMYK"),
    ],
)
def test_color_image_is_read_as_bgr(image_format, mode):
    assert_decodes_to(encode_image(PILLOW_IMAGE.convert(mode), image_format), COLOR_IMAGE)


@pytest.mark.parametrize(("image_format", "mode"), [("JPEG", "L"), ("PNG", "LA"), ("PPM", "L")])
def test_grayscale_image_is_read_as_bgr(image_format, mode):
    image = Image.fromarray(GRAY_IMAGE).convert(mode)
    assert_decodes_to(encode_image(image, image_format), GRAY_IMAGE)


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("image", [GRAY_IMAGE[..., 0], COLOR_IMAGE], ids=["gray", "color"])
def test_16_bit_image_is_scaled_to_8_bits(suffix, image):
    data = cv2.imencode(suffix, image.astype(np.uint16) * 257)[1].tobytes()
    assert_decodes_to(data, COLOR_IMAGE if image is COLOR_IMAGE else GRAY_IMAGE)


def test_12_bit_values_in_16_bit_file_are_scaled_to_8_bits():
    data = cv2.imencode(".png", GRAY_IMAGE[..., 0].astype(np.uint16) * 16)[1].tobytes()
    assert_decodes_to(data, GRAY_IMAGE)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "transpose_method"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
def test_exif_orientation_is_applied(image_format, orientation, transpose_method):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION_TAG] = orientation
    image = PILLOW_IMAGE.transpose(Image.Transpose[transpose_method])
    assert_decodes_to(encode_image(image, image_format, exif=exif.tobytes()), COLOR_IMAGE)


def test_corrupt_exif_is_ignored():
    data = encode_image(PILLOW_IMAGE, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\0\0junk")
    assert_decodes_to(data, COLOR_IMAGE)


def test_transparent_pixels_become_uniform_background():
    image = PILLOW_IMAGE.copy()
    image.putalpha(0)
    assert np.ptp(read_image(encode_image(image, "PNG"))) == 0


def test_oversized_image_is_rejected_from_header():
    png = encode_image(PILLOW_IMAGE, "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    with pytest.raises(ImageReadError, match="over 200 megapixels"):
        read_image(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize(
    ("data", "expected_reason"),
    [
        pytest.param(b"", "not an image", id="empty"),
        pytest.param(b"%!PS-Adobe-3.0", "not an image", id="postscript"),
        pytest.param(encode_image(PILLOW_IMAGE, "JPEG")[:2000], "truncated", id="partial"),
    ],
)
def test_error_names_file_and_reason(tmp_path, data, expected_reason):
    (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(ImageReadError, match=rf"a\.jpg: .*{expected_reason}"):
        read_image(tmp_path / "a.jpg")


SMALL_FILES = {
    image_format: encode_image(PILLOW_IMAGE.resize((32, 32)), image_format)
    for image_format in ["JPEG", "PNG", "WEBP", "TIFF", "GIF"]
}


@given(st.sampled_from(list(SMALL_FILES)), st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_corrupt_file_gives_image_or_read_error(image_format, offset, noise):
    data = SMALL_FILES[image_format]
    with suppress(ImageReadError):
        assert read_image(data[:offset] + noise + data[offset + len(noise) :]).shape[2] == 3


def test_media_files_are_recognized_by_name():
    assert is_image_file(Path("IMG_1.HEIC"))
    assert is_video_file(Path("IMG_1.MOV"))
    assert not any(is_image_file(Path(name)) for name in ["._IMG_1.JPG", "Thumbs.db", "a.mp4"])


def test_natural_sort_compares_numbers_by_value_and_breaks_ties_by_name():
    names = ["2.jpg", "10.jpg", "A1.jpg", "a01.jpg", "a1.jpg", "a2.jpg", "a10.jpg", "B.jpg", "é²"]
    paths = [Path(name) for name in reversed(names)]
    assert [path.name for path in sorted(paths, key=build_natural_sort_key)] == names


@pytest.mark.parametrize(
    ("file_name", "size"),
    [("a.png", (900_000, 2)), ("a.png", (2, 900_000)), ("a.mp4", (900_000, 2))],
)
def test_extreme_aspect_ratio_is_rejected(tmp_path, size, file_name):
    Image.new("RGB", size).save(tmp_path / file_name, "PNG")
    result = run_cli("identify", tmp_path / file_name, check=False)
    assert (result.returncode, "limit is 50:1" in result.stderr) == (1, True), result.stderr


def test_panorama_is_read():
    data = encode_image(Image.new("RGB", (12_000, 600)), "PNG")
    assert read_image(data).shape == (600, 12_000, 3)
