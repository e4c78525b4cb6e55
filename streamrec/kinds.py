"""The table of plugin kinds.

Hooks, config sections, the registry, the conformance suite, the scaffold and the CLI derive from
`PLUGIN_KINDS`. A new kind needs a row here, its base class in `streamrec.api`, its checks in
`testing/checks/KIND.py` and its template in `testing/templates/KIND.txt`.
"""

from dataclasses import dataclass
from enum import Enum, auto

type KindName = str
"""A key of `PLUGIN_KINDS`."""

DISABLED_PLUGIN_NAME = "none"
"""The value of `use` that turns an optional kind off."""


class Cardinality(Enum):
    """How many plugins of one kind a config selects."""

    REQUIRED = auto()
    """Exactly one, in the section `[KIND]`."""
    OPTIONAL = auto()
    """At most one, in the section `[KIND]`. A preset may supply a default."""
    REPEATED = auto()
    """Any number, each in a section `[KINDs.LABEL]`."""


@dataclass(frozen=True)
class PluginKind:
    name: KindName
    base_class_name: str
    """A name in `streamrec.api`. It is a string so that loading a config imports no NumPy."""
    cardinality: Cardinality = Cardinality.REQUIRED
    is_calibrated: bool = False
    """Whether the plugin affects distances, so that changing it invalidates a calibration."""

    @property
    def hook_name(self) -> str:
        return f"streamrec_{self.name}"

    @property
    def config_key(self) -> str:
        """The top-level key in the config."""
        return f"{self.name}s" if self.cardinality is Cardinality.REPEATED else self.name

    def format_section_name(self, label: str) -> str:
        """Return the name of a config section. Only repeated kinds include `label`."""
        if self.cardinality is Cardinality.REPEATED:
            return f"{self.config_key}.{label}"
        return self.config_key

    def has_section(self, section_name: str) -> bool:
        return section_name.partition(".")[0] == self.config_key


PLUGIN_KINDS: dict[KindName, PluginKind] = {
    kind.name: kind
    for kind in (
        PluginKind("detector", "Detector"),
        PluginKind("features", "Features", is_calibrated=True),
        PluginKind("set_model", "SetModel", is_calibrated=True),
        PluginKind("distance", "Distance", is_calibrated=True),
    )
}
"""In pipeline order."""
