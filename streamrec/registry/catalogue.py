"""Lists the installed plugins. Unlike the rest of the registry, it imports all of them."""

import dataclasses
import inspect
from dataclasses import dataclass, field
from typing import Any

from streamrec.api import ModelFile
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS, KindName
from streamrec.registry.discovery import find_entry_points, get_package_name, load_plugin_class


@dataclass(frozen=True)
class PluginListing:
    name: str
    package_name: str
    kind: KindName | None = None
    summary: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The default value of each option, or None for an option without a default."""
    error: str | None = None
    """The error message, if the plugin fails to load."""


def list_plugins() -> list[PluginListing]:
    """Sort by kind in pipeline order, then by name. Plugins that fail to load come last."""
    listings = [
        _describe_plugin(name, ", ".join(map(get_package_name, entry_points)))
        for name, entry_points in find_entry_points().items()
    ]
    kind_order = [*PLUGIN_KINDS, None]
    return sorted(listings, key=lambda listing: (kind_order.index(listing.kind), listing.name))


def list_model_files() -> dict[ModelFile, str]:
    """Map each pretrained model file to the name of a plugin that needs it."""
    return {
        model_file: listing.name
        for listing in list_plugins()
        if not listing.error
        for model_file in load_plugin_class(listing.name)[1].model_files
    }


def _describe_plugin(name: str, package_name: str) -> PluginListing:
    try:
        kind, plugin_class = load_plugin_class(name)
    except StreamrecError as error:
        return PluginListing(name, package_name, error=str(error))
    summary = (inspect.getdoc(plugin_class) or "").partition("\n")[0]
    options = {option.name: _get_default(option) for option in dataclasses.fields(plugin_class)}
    return PluginListing(name, package_name, kind, summary, options)


def _get_default(option: dataclasses.Field[Any]) -> Any:
    if option.default_factory is not dataclasses.MISSING:
        return option.default_factory()
    return None if option.default is dataclasses.MISSING else option.default
