"""The base class and the path type of all config sections."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo, model_validator

from streamrec.errors import format_suggestion


class ConfigSection(BaseModel):
    """A TOML table of the config. It is immutable, and rejects unknown keys."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data.keys() - cls.model_fields.keys():
                raise ValueError(f"unknown key {key!r}. {format_suggestion(key, cls.model_fields)}")
        return data


def resolve_config_path(path: Path, info: ValidationInfo) -> Path:
    """Expand `~`, and resolve a relative `path` against the config file's directory."""
    base_directory: Path = (info.context or {}).get("base_directory", Path.cwd())
    # Path.expanduser would raise for "~clip.mp4", which names no user.
    return base_directory / os.path.expanduser(path)  # noqa: PTH111


ConfigPath = Annotated[Path, AfterValidator(resolve_config_path)]
