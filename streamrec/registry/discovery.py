"""Resolves a plugin's name to its class, through entry points and pluggy hooks."""

from importlib.metadata import EntryPoint, entry_points
from types import SimpleNamespace
from typing import Any

import pluggy

from streamrec import api
from streamrec.api.hooks import ENTRY_POINT_GROUP, PLUGGY_PROJECT_NAME
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.kinds import PLUGIN_KINDS, KindName, PluginKind


def find_entry_points() -> dict[str, list[EntryPoint]]:
    """Return the installed entry points by plugin name, without importing any."""
    entry_points_by_name: dict[str, list[EntryPoint]] = {}
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        entry_points_by_name.setdefault(entry_point.name, []).append(entry_point)
    return entry_points_by_name


def get_package_name(entry_point: EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module


def get_base_class(kind: PluginKind) -> type[api.Plugin]:
    base_class: type[api.Plugin] = getattr(api, kind.base_class_name)
    return base_class


def load_plugin_class(name: str) -> tuple[KindName, type[Any]]:
    """Import the plugin `name`, and return its kind and the class that its hook provides."""
    installed = find_entry_points()
    if name not in installed:
        raise StreamrecError(f"No plugin is called {name!r}. {format_suggestion(name, installed)}")
    entry_point, *duplicates = installed[name]
    if duplicates:
        packages = " and ".join(map(get_package_name, installed[name]))
        raise StreamrecError(f"The packages {packages} each provide {name!r}. Uninstall one.")
    try:
        return _call_hook(entry_point)
    except Exception as error:
        raise StreamrecError(
            f"The plugin {name!r} failed to load ({type(error).__name__}: {error}). "
            f"Repair or reinstall the package {get_package_name(entry_point)}."
        ) from error


def load_class_of_kind(kind: KindName, name: str) -> type[Any]:
    """Return the class of the plugin `name`, and raise StreamrecError unless it is of `kind`."""
    actual_kind, plugin_class = load_plugin_class(name)
    if actual_kind != kind:
        actual_section, expected_section = (
            PLUGIN_KINDS[kind_name].format_section_name("NAME") for kind_name in (actual_kind, kind)
        )
        raise StreamrecError(
            f"The plugin {name!r} belongs under [{actual_section}], not [{expected_section}]."
        )
    return plugin_class


def _call_hook(entry_point: EntryPoint) -> tuple[KindName, type[Any]]:
    manager = _create_plugin_manager()
    manager.register(entry_point.load(), entry_point.name)
    manager.check_pending()
    for kind in PLUGIN_KINDS.values():
        if plugin_class := getattr(manager.hook, kind.hook_name)():
            is_dataclass = hasattr(plugin_class, "__dataclass_fields__")
            if not (issubclass(plugin_class, get_base_class(kind)) and is_dataclass):
                raise TypeError(
                    f"its hook must return a dataclass that extends {kind.base_class_name}"
                )
            return kind.name, plugin_class
    raise TypeError("it implements none of the hooks")


def _create_plugin_manager() -> pluggy.PluginManager:
    """Create a manager with one hook for each kind. A hook takes no arguments."""
    hookspec = pluggy.HookspecMarker(PLUGGY_PROJECT_NAME)(firstresult=True)
    specifications: Any = SimpleNamespace(
        {kind.hook_name: hookspec(lambda: None) for kind in PLUGIN_KINDS.values()}
    )
    manager = pluggy.PluginManager(PLUGGY_PROJECT_NAME)
    manager.add_hookspecs(specifications)
    return manager
