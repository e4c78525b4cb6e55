"""Finds plugins by name, and builds those that the config selects."""

from streamrec.registry.discovery import find_entry_points, load_class_of_kind, load_plugin_class
from streamrec.registry.loading import (
    Plugins,
    PluginSpec,
    PluginSpecs,
    build_plugin,
    load_plugins,
    resolve_plugin_specs,
)

__all__ = [
    "PluginSpec",
    "PluginSpecs",
    "Plugins",
    "build_plugin",
    "find_entry_points",
    "load_class_of_kind",
    "load_plugin_class",
    "load_plugins",
    "resolve_plugin_specs",
]
