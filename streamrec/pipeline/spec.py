"""The plugins and thresholds of a pipeline, in a form that can be sent to a worker."""

from dataclasses import dataclass
from typing import Self

from streamrec.config import Config
from streamrec.recognition.calibration_files import load_threshold_model
from streamrec.recognition.gallery_index import GalleryIndex
from streamrec.recognition.matcher import Matcher
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.registry import Plugins, PluginSpecs, load_plugins, resolve_plugin_specs


@dataclass(frozen=True)
class PipelineSpec:
    plugin_specs: PluginSpecs
    threshold_model: ThresholdModel

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """Check the plugins, their model files and their calibration. No model is loaded."""
        plugins = load_plugins(resolve_plugin_specs(config))
        threshold_model = load_threshold_model(config, plugins)
        plugins.fetch_models()
        return cls(plugins.specs, threshold_model)

    def build_components(self) -> tuple[Plugins, Matcher]:
        """Return the plugins, and a matcher with an empty gallery index."""
        plugins = load_plugins(self.plugin_specs)
        return plugins, Matcher(GalleryIndex(plugins), self.threshold_model, plugins.features)
