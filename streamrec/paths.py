"""Default file locations, and the environment variables that override them."""

import os
from pathlib import Path

import platformdirs

SYSTEM_CONFIG_PATH = Path("/etc/streamrec/config.toml")


def get_environment_path(variable: str) -> Path | None:
    """Return the absolute path in an environment variable, or None if it is unset or empty."""
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def get_user_config_path() -> Path:
    return platformdirs.user_config_path("streamrec") / "config.toml"


def get_state_directory(configured_directory: Path | None = None) -> Path:
    override = get_environment_path("STREAMREC_STATE_DIR") or configured_directory
    return override or platformdirs.user_state_path("streamrec")


def get_models_directory() -> Path:
    override = get_environment_path("STREAMREC_MODELS_DIR")
    return override or platformdirs.user_cache_path("streamrec") / "models"


def set_default_models_directory(configured_directory: Path | None) -> None:
    """Export `models_dir` to plugins and child processes, unless STREAMREC_MODELS_DIR is set."""
    if configured_directory and not get_environment_path("STREAMREC_MODELS_DIR"):
        os.environ["STREAMREC_MODELS_DIR"] = str(configured_directory)


def get_shipped_path(relative_path: str) -> Path:
    """Locate a file from config/ or systemd/, in an installed wheel or in a source checkout."""
    package_directory = Path(__file__).parent
    wheel_path = package_directory / "data" / relative_path
    return wheel_path if wheel_path.exists() else package_directory.parent / relative_path
