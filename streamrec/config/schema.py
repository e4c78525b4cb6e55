"""The top level of the config."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from streamrec import paths
from streamrec.config.base import ConfigPath, ConfigSection
from streamrec.config.camera import CameraSettings
from streamrec.config.cluster import ClusterSettings
from streamrec.config.console import ConsoleSettings
from streamrec.config.daemon import DaemonSettings, MetricsSettings
from streamrec.config.mqtt import MqttSettings
from streamrec.config.presets import Preset
from streamrec.config.publish import JournalSettings, PublishSettings
from streamrec.config.recognition import (
    DecisionSettings,
    PluginSection,
    create_plugin_sections_model,
)
from streamrec.kinds import PLUGIN_KINDS, Cardinality

MAX_CAMERA_NAME_LENGTH = 100

if TYPE_CHECKING:  # mypy rejects a base class that is created at run time
    _PluginSections = ConfigSection
else:
    _PluginSections = create_plugin_sections_model()


def _validate_camera_name(name: str) -> str:
    if not (0 < len(name) <= MAX_CAMERA_NAME_LENGTH and name.isprintable()):
        raise ValueError(
            f"a camera's name must have 1 to {MAX_CAMERA_NAME_LENGTH} printable characters"
        )
    return name


class Config(_PluginSections):
    """It inherits a section for each plugin kind. Read those through `plugin_sections`."""

    preset: Preset = "neural"
    state_dir: ConfigPath | None = None
    models_dir: ConfigPath | None = None
    cameras: dict[Annotated[str, AfterValidator(_validate_camera_name)], CameraSettings] = Field(
        default_factory=dict
    )
    decision: DecisionSettings = DecisionSettings()
    publish: PublishSettings = PublishSettings()
    journal: JournalSettings = JournalSettings()
    daemon: DaemonSettings = DaemonSettings()
    metrics: MetricsSettings | None = None
    console: ConsoleSettings | None = None
    mqtt: MqttSettings | None = None
    cluster: ClusterSettings | None = None

    @property
    def state_directory(self) -> Path:
        """The effective directory of the gallery, the journal, the keys and the sockets."""
        return paths.get_state_directory(self.state_dir)

    @property
    def plugin_sections(self) -> dict[str, PluginSection]:
        """By section name, in pipeline order: `KIND`, or `KINDs.LABEL` for a repeated kind."""
        sections: dict[str, PluginSection] = {}
        for kind in PLUGIN_KINDS.values():
            value = getattr(self, kind.config_key)
            if kind.cardinality is Cardinality.REPEATED:
                sections |= {kind.format_section_name(label): value[label] for label in value}
            else:
                sections[kind.config_key] = value
        return sections
