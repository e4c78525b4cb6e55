"""Lists the photos and videos under the given paths."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from streamrec.errors import StreamrecError
from streamrec.imaging.image_io import is_image_file, is_video_file

MAX_FILES_PER_ENROLMENT = 5000
SYSTEM_DIRECTORY_NAMES = {"@eaDir", "__MACOSX", "$RECYCLE.BIN", "lost+found"}


@dataclass(frozen=True)
class MediaFile:
    label: str
    """The name shown in messages. For an upload it differs from `path`."""
    path: Path
    is_video: bool


def format_file_name(name: str | Path) -> str:
    """Return `name` as valid Unicode, with backslash escapes for bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def collect_media_files(paths: Iterable[Path]) -> list[MediaFile]:
    """Return each file in `paths`, and the photos and videos at any depth in each directory."""
    media_files: list[MediaFile] = []
    for path in paths:
        for file in _expand_path(path):
            media_files.append(MediaFile(format_file_name(file), file, is_video_file(file)))
            if len(media_files) > MAX_FILES_PER_ENROLMENT:
                raise StreamrecError(
                    f"{path} contains too many files: one person is enrolled from at most "
                    f"{MAX_FILES_PER_ENROLMENT} files at a time."
                )
    return media_files


def list_person_directories(root: Path) -> list[Path]:
    if not root.is_dir():
        raise StreamrecError(f"There is no directory {root}.")
    directories = sorted(
        path for path in root.iterdir() if path.is_dir() and _is_user_directory(path.name)
    )
    if not directories:
        raise StreamrecError(f"{root} has no subdirectories. It needs one for each person.")
    return directories


def _expand_path(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir():
        yield from _walk_media_files(path)
    else:
        raise StreamrecError(f"There is no file or directory {path}.")


def _walk_media_files(root: Path) -> Iterator[Path]:
    for directory, subdirectory_names, file_names in os.walk(root, onerror=_raise_read_error):
        subdirectory_names[:] = sorted(filter(_is_user_directory, subdirectory_names))
        for name in sorted(file_names):
            path = Path(directory, name)
            if (is_image_file(path) or is_video_file(path)) and path.is_file():
                yield path


def _is_user_directory(name: str) -> bool:
    return not name.startswith(".") and name not in SYSTEM_DIRECTORY_NAMES


def _raise_read_error(error: OSError) -> None:
    raise StreamrecError(f"Cannot read {error.filename}: {error.strerror}.")
