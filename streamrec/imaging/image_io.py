"""Recognises and sorts media files, reads images as upright 8-bit BGR, and encodes JPEG."""

import io
import re
import warnings
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from streamrec.api import Image
from streamrec.errors import StreamrecError
from streamrec.imaging.frame import find_shape_error

MAX_IMAGE_PIXELS = 200_000_000
MAX_IMAGE_BYTES = 512 * 2**20
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm", ".jp2"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
    | {".dav", ".y4m"}
)

pillow_heif.register_heif_opener()
Pillow.MAX_IMAGE_PIXELS = MAX_IMAGE_PIXELS // 2  # Pillow warns above this, and raises above 2 ×
warnings.filterwarnings("ignore", module=r"PIL\.")  # about large images and malformed EXIF


class ImageReadError(StreamrecError):
    def __init__(self, source_name: Path | str, reason: str) -> None:
        super().__init__(source_name, reason)  # both are in `args`, so that it can be pickled
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot read {self.args[0]}: {self.reason}."


def is_image_file(path: Path) -> bool:
    return _has_media_suffix(path, IMAGE_SUFFIXES)


def is_video_file(path: Path) -> bool:
    return _has_media_suffix(path, VIDEO_SUFFIXES)


def build_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Order file names case-insensitively, with numbers by value: 2.jpg before 10.jpg.

    The exact name breaks ties, so the order does not depend on the file system.
    """
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def read_image(source: Path | bytes) -> Image:
    """Return a uint8 BGR array of shape (height, width, 3), with the EXIF orientation applied."""
    name = source if isinstance(source, Path) else "the image"
    try:
        if (source.stat().st_size if isinstance(source, Path) else len(source)) > MAX_IMAGE_BYTES:
            raise ImageReadError(name, f"it is larger than {MAX_IMAGE_BYTES >> 20} MB")
        file = source if isinstance(source, Path) else io.BytesIO(source)
        with Pillow.open(file, formats=PILLOW_FORMATS) as image:
            if reason := find_shape_error(*image.size):
                raise ImageReadError(name, reason)
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(cv2.cvtColor(np.asarray(_convert_to_rgb(image)), cv2.COLOR_RGB2BGR))
    except Pillow.DecompressionBombError:
        raise ImageReadError(name, f"it has over {MAX_IMAGE_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ImageReadError(name, "it is not an image in a known format") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged or truncated"
        raise ImageReadError(name, reason.lower()) from None


def encode_jpeg(image: Image, quality: int = 95) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _has_media_suffix(path: Path, suffixes: frozenset[str]) -> bool:
    """Hidden files, such as the `._` metadata files of macOS, never match."""
    return path.suffix.lower() in suffixes and not path.name.startswith(".")


def _convert_to_rgb(image: Pillow.Image) -> Pillow.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip values above 255. Sensors use 10 to 16 bits, so infer the bit depth.
        values = np.asarray(image, np.float32).clip(0)
        white_level = 2 ** max(1, int(values.max()).bit_length()) - 1
        return Pillow.fromarray(cv2.convertScaleAbs(values, alpha=255 / white_level)).convert("RGB")
    if image.has_transparency_data:
        background = Pillow.new("RGBA", image.size, "grey")
        return Pillow.alpha_composite(background, image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")
