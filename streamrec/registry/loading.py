"""Resolves a config to plugin specs, and builds the plugins from them."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from streamrec.api import Detector, Distance, Features, Plugin, SetModel
from streamrec.config import Config
from streamrec.config.loading import format_validation_error
from streamrec.config.presets import PRESETS, TUNED_OPTIONS
from streamrec.errors import StreamrecError, format_suggestion
from streamrec.kinds import DISABLED_PLUGIN_NAME, PLUGIN_KINDS, Cardinality, KindName, PluginKind
from streamrec.registry.discovery import load_class_of_kind
from streamrec.registry.identity import PluginIdentity, hash_identities


@dataclass(frozen=True)
class PluginSpec:
    """A plugin's name and options. It is picklable, for worker processes and cluster machines."""

    name: str
    options: dict[str, Any] = dataclasses.field(default_factory=dict)


type PluginSpecs = dict[str, PluginSpec]
"""By config section name: `KIND`, or `KINDs.LABEL` for a repeated kind."""


@dataclass(frozen=True)
class Plugins:
    """The selected plugins, which `load_plugins` has checked for compatibility."""

    specs: PluginSpecs
    instances: dict[str, Plugin]
    """By config section name, like `specs`. A disabled optional kind is absent from both."""

    @property
    def detector(self) -> Detector:
        return cast("Detector", self.instances["detector"])

    @property
    def features(self) -> Features:
        return cast("Features", self.instances["features"])

    @property
    def set_model(self) -> SetModel[Any]:
        return cast("SetModel[Any]", self.instances["set_model"])

    @property
    def distance(self) -> Distance[Any]:
        return cast("Distance[Any]", self.instances["distance"])

    @property
    def cache_key(self) -> str:
        """The fingerprint under which the gallery caches features."""
        return self.compute_fingerprint("detector", "features")

    def get_identities(self, *kinds: KindName) -> list[PluginIdentity]:
        return [
            PluginIdentity(section_name, self.specs[section_name].name, plugin)
            for kind in kinds
            for section_name, plugin in self.instances.items()
            if PLUGIN_KINDS[kind].has_section(section_name)
        ]

    def compute_fingerprint(self, *kinds: KindName) -> str:
        """Return a hash that changes whenever the results of the plugins of `kinds` may change."""
        return hash_identities(self.get_identities(*kinds))

    def fetch_models(self) -> None:
        for plugin in self.instances.values():
            for model_file in plugin.model_files:
                model_file.fetch()


def resolve_plugin_specs(config: Config) -> PluginSpecs:
    """Merge the preset's plugins, the options tuned for the features, and the config's sections."""
    sections = config.plugin_sections
    names = PRESETS[config.preset] | {
        section_name: section.use for section_name, section in sections.items() if section.use
    }
    distance_class = load_class_of_kind("distance", names["distance"])
    names.setdefault("set_model", distance_class.default_set_model)
    tuned_options = TUNED_OPTIONS.get(names["features"], {})

    specs = {}
    for section_name, section in sections.items():
        name = names.get(section_name)
        is_disabled = name == DISABLED_PLUGIN_NAME or not (name or section.options)
        if is_disabled and _get_section_kind(section_name).cardinality is Cardinality.OPTIONAL:
            continue
        if not name:
            raise StreamrecError(f"[{section_name}] names no plugin. Set its key `use`.")
        specs[section_name] = PluginSpec(name, tuned_options.get(name, {}) | section.options)
    return specs


def load_plugins(specs: PluginSpecs) -> Plugins:
    instances = {
        section_name: build_plugin(kind.name, spec, section_name)
        for kind in PLUGIN_KINDS.values()
        for section_name, spec in specs.items()
        if kind.has_section(section_name)
    }
    plugins = Plugins(specs, instances)
    _validate_compatibility(plugins)
    return plugins


def build_plugin(kind: KindName, spec: PluginSpec, section_name: str | None = None) -> Any:
    """Validate the options, and instantiate the plugin. Errors name `section_name`, or `kind`."""
    plugin_class = load_class_of_kind(kind, spec.name)
    error_prefix = f"[{section_name or kind}] {spec.name!r}"
    validate_option_names(spec.options, get_option_names(plugin_class), error_prefix)
    try:
        return TypeAdapter(plugin_class).validate_python(spec.options)
    except ValidationError as error:
        raise StreamrecError(f"{error_prefix}: {format_validation_error(error)}") from None


def get_option_names(plugin_class: type[Any]) -> set[str]:
    return {field.name for field in dataclasses.fields(plugin_class)}


def validate_option_names(names: Iterable[str], valid_names: set[str], error_prefix: str) -> None:
    for name in names:
        if name not in valid_names:
            raise StreamrecError(
                f"{error_prefix} has no option {name!r}. {format_suggestion(name, valid_names)}"
            )


def _get_section_kind(section_name: str) -> PluginKind:
    return next(kind for kind in PLUGIN_KINDS.values() if kind.has_section(section_name))


def _validate_compatibility(plugins: Plugins) -> None:
    specs = plugins.specs
    if plugins.features.needs_landmarks and not plugins.detector.gives_landmarks:
        raise StreamrecError(
            f"The features {specs['features'].name!r} need landmarks, which the detector "
            f'{specs["detector"].name!r} does not give. Set [detector] use = "yunet".'
        )
    if not issubclass(plugins.set_model.produces, plugins.distance.accepts):
        raise StreamrecError(
            f"The distance {specs['distance'].name!r} cannot compare what the set model "
            f"{specs['set_model'].name!r} produces. Set [set_model] use = "
            f'"{plugins.distance.default_set_model}", or leave it out.'
        )
