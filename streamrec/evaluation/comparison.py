"""Derives methods from the config, and compares them on the same folds and contaminations."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from streamrec.config import Config, PluginSection
from streamrec.errors import StreamrecError
from streamrec.evaluation.contamination import CONTAMINATIONS
from streamrec.evaluation.dataset import Dataset
from streamrec.evaluation.folds import EvaluationProtocol, make_folds
from streamrec.evaluation.scoring import EvaluationResult, score_fold, summarise_scores
from streamrec.kinds import KindName
from streamrec.recognition.calibration_files import load_threshold_model
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.registry import (
    Plugins,
    PluginSpec,
    load_class_of_kind,
    load_plugins,
    resolve_plugin_specs,
)

type ResultTable = dict[str, dict[str, EvaluationResult]]
"""Indexed by contamination name, then by distance name."""


@dataclass(frozen=True)
class MethodUnderTest:
    plugins: Plugins
    threshold_model: ThresholdModel | None
    """None if no calibration or fixed threshold applies to these plugins."""


def override_plugin(config: Config, kind: KindName, name: str) -> Config:
    """Return `config` with another plugin of this kind. A replaced plugin's options are dropped."""
    specs = resolve_plugin_specs(config)
    if specs[kind].name == name:
        return config
    sections: dict[str, PluginSection] = {kind: PluginSection(use=name)}
    if kind == "distance":
        model_type = load_class_of_kind("set_model", specs["set_model"].name).produces
        if not issubclass(model_type, load_class_of_kind("distance", name).accepts):
            sections["set_model"] = PluginSection()
    return config.model_copy(update=sections)


def load_method(config: Config, distance_name: str, *, is_tuned: bool) -> MethodUnderTest:
    """Load the config's plugins with this distance.

    Unless `is_tuned`, options that the config does not set have the papers' defaults in place of
    the presets' tuning.
    """
    method_config = override_plugin(config, "distance", distance_name)
    specs = resolve_plugin_specs(method_config)
    if not is_tuned:
        for kind in "set_model", "distance":
            specs[kind] = PluginSpec(specs[kind].name, method_config.plugin_sections[kind].options)
    plugins = load_plugins(specs)
    # A fixed threshold is in the units of the config's distance, and applies to no other.
    is_configured_distance = distance_name == resolve_plugin_specs(config)["distance"].name
    if is_tuned and (config.decision.threshold is None or is_configured_distance):
        with suppress(StreamrecError):  # the method has no calibration
            return MethodUnderTest(plugins, load_threshold_model(config, plugins))
    return MethodUnderTest(plugins, None)


def compare_methods(
    dataset: Dataset,
    protocol: EvaluationProtocol,
    methods: Sequence[MethodUnderTest],
    contamination_names: Sequence[str],
    fpir: float,
) -> Iterator[tuple[str, str, EvaluationResult]]:
    """Yield (contamination name, distance name, result) for every combination."""
    for contamination_name in contamination_names:
        contamination = CONTAMINATIONS[contamination_name]
        for method in methods:
            folds = (
                contamination.contaminate_fold(fold, dataset.false_detections, seed)
                for seed, fold in enumerate(make_folds(dataset, protocol), protocol.seed)
            )
            threshold_model = method.threshold_model
            scores = [score_fold(method.plugins, fold, fpir, threshold_model) for fold in folds]
            result = summarise_scores(scores, fpir, has_threshold_model=threshold_model is not None)
            yield contamination_name, method.plugins.specs["distance"].name, result
