"""The plugin sections, such as [detector], and the [decision] section."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from streamrec.config.base import ConfigSection
from streamrec.kinds import PLUGIN_KINDS, Cardinality


class PluginSection(BaseModel):
    """`use` names a plugin. Every other key is one of that plugin's options."""

    model_config = ConfigDict(frozen=True, extra="allow")

    use: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


def create_plugin_sections_model() -> type[ConfigSection]:
    """Create a model with one field for each kind in `PLUGIN_KINDS`."""
    fields: dict[str, Any] = {
        kind.config_key: (
            (dict[str, PluginSection], Field(default_factory=dict))
            if kind.cardinality is Cardinality.REPEATED
            else (PluginSection, PluginSection())
        )
        for kind in PLUGIN_KINDS.values()
    }
    return create_model("PluginSections", __base__=ConfigSection, **fields)


class DecisionSettings(ConfigSection):
    false_name_rate: float = Field(0.001, gt=0, lt=1)
    """The tolerated fraction of impostor tracks that are identified as an enrolled person."""
    threshold: float | None = Field(None, gt=0)
    """A fixed accept distance, which replaces the calibration."""
