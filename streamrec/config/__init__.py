"""The config file: one module for each group of sections, combined in `schema`."""

from streamrec.config.camera import CameraSettings
from streamrec.config.loading import find_config, load_config, parse_config
from streamrec.config.recognition import PluginSection
from streamrec.config.schema import Config

__all__ = [
    "CameraSettings",
    "Config",
    "PluginSection",
    "find_config",
    "load_config",
    "parse_config",
]
