"""Finds and reads the config file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streamrec import paths
from streamrec.config.schema import Config
from streamrec.errors import StreamrecError

MAX_CONFIG_CHARACTERS = 1_000_000
MAX_NESTING_DEPTH = 32


def find_config(explicit_path: Path | None = None) -> Path | None:
    """Return `explicit_path`, STREAMREC_CONFIG, the user's config, the system's, or None."""
    if requested_path := explicit_path or paths.get_environment_path("STREAMREC_CONFIG"):
        return requested_path
    if paths.get_user_config_path().exists():
        return paths.get_user_config_path()
    # `exists` is also false in a directory that this user may not search. That config must be
    # reported as unreadable, or the command would silently use another state directory.
    directory = paths.SYSTEM_CONFIG_PATH.parent
    is_unreadable = directory.is_dir() and not os.access(directory, os.X_OK)
    return paths.SYSTEM_CONFIG_PATH if is_unreadable or paths.SYSTEM_CONFIG_PATH.exists() else None


def load_config(path: Path | None) -> Config:
    """Read and validate the file at `path`. For None, return the defaults."""
    if path is None:
        return Config()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_CHARACTERS + 1)
        if len(text) > MAX_CONFIG_CHARACTERS:
            raise StreamrecError(f"a config may have at most {MAX_CONFIG_CHARACTERS:,} characters.")
        sections = tomllib.loads(text)
        _check_depth(sections, MAX_NESTING_DEPTH)
        return parse_config(sections, path.absolute().parent)
    except OSError as error:
        raise StreamrecError(f"Cannot read the config {path}: {error.strerror}.") from None
    except UnicodeError:
        raise StreamrecError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise StreamrecError(
            f"{path}: tables and arrays may be nested at most {MAX_NESTING_DEPTH} deep."
        ) from None
    except (tomllib.TOMLDecodeError, StreamrecError) as error:
        raise StreamrecError(f"{path}: {error}") from None
    except ValueError:
        raise StreamrecError(f"{path}: a number has too many digits.") from None


def _check_depth(value: object, remaining_depth: int) -> None:
    """Dotted keys nest without recursion in the parser, and would overflow the stack later."""
    if isinstance(value, dict | list):
        if remaining_depth < 0:
            raise RecursionError
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, remaining_depth - 1)


def parse_config(sections: dict[str, Any], base_directory: Path) -> Config:
    """Validate parsed TOML, resolving relative paths against `base_directory`."""
    try:
        return Config.model_validate(sections, context={"base_directory": base_directory})
    except ValidationError as error:
        raise StreamrecError(format_validation_error(error)) from None


def format_validation_error(error: ValidationError) -> str:
    """Format the first error as one line with its key. The value is omitted: it may be a secret."""
    details = error.errors()[0]
    key = ".".join(str(part) for part in details["loc"])
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "model_type":
        message = f"it must be a table. Write [{key}] on a line, and its keys below"
    elif details["type"] == "path_type":
        message = "it must be a path, in quotes"
    return f"{key}: {message}" if key else message
