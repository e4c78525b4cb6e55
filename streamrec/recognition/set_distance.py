"""The distance between two arrays of samples, without a config or a gallery."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamrec.api import Distance, Matrix, SetModel
from streamrec.errors import StreamrecError
from streamrec.kinds import KindName
from streamrec.registry import PluginSpec, build_plugin, load_class_of_kind
from streamrec.registry.loading import get_option_names, validate_option_names

MAX_MAGNITUDE = 1e152
"""Variances are squares of the values, and must fit in a float64."""
MIN_MAGNITUDE = 1 / MAX_MAGNITUDE


class ArgumentError(StreamrecError, ValueError):
    """Also a ValueError, which Python callers expect for an invalid argument."""


def set_distance(a: ArrayLike, b: ArrayLike, name: str = "pronn", **options: Any) -> float:
    """Compute the distance `name` from the probe `a` to the enrolled set `b`.

    `a` and `b` have the shape (samples, dimensions). `options` are those of the distance and of
    its set model, and default to the papers' settings. An invalid argument raises a
    StreamrecError that is also a ValueError.
    """
    probe, enrolled = _validate_samples(a, "a"), _validate_samples(b, "b")
    if probe.shape[1] != enrolled.shape[1]:
        raise ArgumentError(
            f"a has {probe.shape[1]} dimensions and b has {enrolled.shape[1]}. "
            "Pass one sample per row, with the same number of columns in both."
        )
    is_cacheable = all(isinstance(value, Hashable) for value in options.values())
    build_plugins = _build_plugins if is_cacheable else _build_plugins.__wrapped__
    try:
        set_model, distance = build_plugins(name, **options)
    except StreamrecError as error:
        raise ArgumentError(str(error)) from None
    scorer = distance.prepare([set_model.fit(enrolled)], np.zeros(1, dtype=np.intp))
    return float(scorer.distances(set_model.fit(probe))[0])


def _validate_samples(value: ArrayLike, parameter_name: str) -> Matrix:
    try:
        samples = np.asarray(value).astype(np.float64, casting="same_kind")
    except TypeError, ValueError:
        raise ArgumentError(
            f"{parameter_name} must be rows of real numbers, all of one length."
        ) from None
    if samples.ndim != 2 or not samples.size:
        raise ArgumentError(
            f"{parameter_name} has the shape {samples.shape}. Pass a 2-D array with one sample "
            "per row, and at least one sample."
        )
    magnitude = np.abs(samples).max()
    if not np.isfinite(magnitude):
        raise ArgumentError(f"{parameter_name} contains NaN or infinity. Remove those samples.")
    if magnitude > MAX_MAGNITUDE or 0 < magnitude < MIN_MAGNITUDE:
        raise ArgumentError(
            f"The largest value in {parameter_name} is {magnitude:.0e}. Rescale the sets to bring "
            f"it between {MIN_MAGNITUDE:.0e} and {MAX_MAGNITUDE:.0e}."
        )
    return samples


@lru_cache(maxsize=64)
def _build_plugins(name: str, /, **options: Any) -> tuple[SetModel[Any], Distance[Any]]:
    """Build the distance `name` and its default set model, each with the options it declares."""
    distance_class = load_class_of_kind("distance", name)
    set_model_name = distance_class.default_set_model
    set_model_options = get_option_names(load_class_of_kind("set_model", set_model_name))
    distance_options = get_option_names(distance_class)
    validate_option_names(options, set_model_options | distance_options, repr(name))

    def build_with_options(kind: KindName, plugin_name: str, option_names: set[str]) -> Any:
        plugin_options = {key: options[key] for key in options.keys() & option_names}
        return build_plugin(kind, PluginSpec(plugin_name, plugin_options))

    return (
        build_with_options("set_model", set_model_name, set_model_options),
        build_with_options("distance", name, distance_options),
    )
