"""`streamrec evaluate`."""

import math
from pathlib import Path
from typing import Any

import click

from streamrec.cli.labelled_data import LabelledData
from streamrec.cli.options import json_option, with_config
from streamrec.cli.output import create_progress_bar, print_json, print_notice, print_table
from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.evaluation.comparison import (
    ResultTable,
    compare_methods,
    load_method,
    override_plugin,
)
from streamrec.evaluation.contamination import CONTAMINATIONS
from streamrec.evaluation.extraction import ExtractionOptions
from streamrec.evaluation.folds import EvaluationProtocol
from streamrec.evaluation.scoring import EvaluationResult
from streamrec.registry import load_class_of_kind, resolve_plugin_specs

DEFAULT_DISTANCES = ("pronn", "ahisd", "mmd")
POSITIVE_INTEGER = click.IntRange(1)


@click.command(context_settings={"show_default": True})
@click.argument("data_path", metavar="DATA", type=click.Path(path_type=Path))
@click.option(
    "-d",
    "--distance",
    "distance_values",
    multiple=True,
    metavar="NAME",
    help="Repeat it to compare.  [default: the config's, pronn, ahisd and mmd]",
)
@click.option("--features", "features_name", metavar="NAME", help="Overrides the config's.")
@click.option(
    "--contamination",
    "contamination_values",
    multiple=True,
    default=["clean"],
    type=click.Choice([*CONTAMINATIONS, "all"]),
    help="The outliers to add to the sets. Repeat it to compare.",
)
@click.option(
    "--rate",
    "fpir",
    default=0.01,
    type=click.FloatRange(0, 0.5),
    help="The FPIR (impostors named) at which to report the TPIR (correctly named).",
)
@click.option(
    "--folds", "fold_count", default=EvaluationProtocol.fold_count, type=click.IntRange(1, 1000)
)
@click.option("--seed", default=EvaluationProtocol.seed, type=click.IntRange(0))
@click.option(
    "--gallery-sets",
    "gallery_sets_per_person",
    default=EvaluationProtocol.gallery_sets_per_person,
    type=POSITIVE_INTEGER,
    help="Enrolled sets per person.",
)
@click.option(
    "--probe-sets",
    "max_probes_per_person",
    type=POSITIVE_INTEGER,
    help="Maximum probes per person.",
)
@click.option("--set-size", "max_set_size", type=POSITIVE_INTEGER, help="Maximum samples per set.")
@click.option(
    "--strangers",
    "impostor_fraction",
    default=EvaluationProtocol.impostor_fraction,
    type=click.FloatRange(0, 1, max_open=True),
    help="The fraction of people to hold out of the gallery, as impostors.",
)
@click.option(
    "--published",
    "is_published",
    is_flag=True,
    help="Use the papers' options, without the presets' tuning.",
)
@click.option("--crops", "is_cropped", is_flag=True, help="The images are already face crops.")
@click.option(
    "--every-frame", "is_per_frame", is_flag=True, help="Take a face from each frame of a video."
)
@click.option(
    "--plots", "plot_directory", type=click.Path(path_type=Path), help="A directory for plots."
)
@json_option
@with_config
def evaluate(
    config: Config,
    data_path: Path,
    distance_values: tuple[str, ...],
    features_name: str | None,
    contamination_values: tuple[str, ...],
    fpir: float,
    is_published: bool,
    is_cropped: bool,
    is_per_frame: bool,
    plot_directory: Path | None,
    as_json: bool,
    **protocol_options: Any,
) -> None:
    """Measure accuracy on labelled data.

    DATA is a .npz file, or has a directory per person with videos, image directories or photos.
    """
    protocol = EvaluationProtocol(**protocol_options)
    if math.isnan(fpir) or math.isnan(protocol.impostor_fraction):  # FloatRange accepts NaN
        raise StreamrecError("--rate and --strangers must be numbers.")
    if plot_directory:
        from streamrec.evaluation.plots import save_plots

        plot_directory.mkdir(parents=True, exist_ok=True)
    data = LabelledData(data_path)
    if features_name:
        config = override_plugin(config, "features", features_name)
    elif data.has_arrays and _needs_landmarks(config):
        config = override_plugin(config, "features", "pixels")
    # The presets are tuned for faces, and arrays may hold anything.
    is_tuned = not is_published and (bool(features_name) or not data.has_arrays)
    methods = [
        load_method(config, name, is_tuned=is_tuned)
        for name in _parse_distance_names(config, distance_values)
    ]
    contamination_names = list(
        CONTAMINATIONS if "all" in contamination_values else dict.fromkeys(contamination_values)
    )

    plugins = methods[0].plugins
    dataset = data.read_dataset(
        plugins,
        ExtractionOptions(is_cropped, is_per_frame),
        needs_false_detections="false-detections" in contamination_names,
    )
    table: ResultTable = {}
    with create_progress_bar() as progress_bar:
        for contamination_name, distance_name, result in progress_bar.track(
            compare_methods(dataset, protocol, methods, contamination_names, fpir),
            total=len(contamination_names) * len(methods),
            description="Matching",
        ):
            table.setdefault(contamination_name, {})[distance_name] = result

    metadata = {
        "people": len({labelled_set.label for labelled_set in dataset.sets}),
        "features": "given" if data.has_features else plugins.specs["features"].name,
        "rate": fpir,
        **_serialise_protocol(protocol),
    }
    if as_json:
        print_json(metadata | {"results": [_serialise_result(*row) for row in _list_rows(table)]})
    else:
        _print_results(metadata, table)
    if plot_directory:
        print_notice(f"Saved {len(save_plots(table, plot_directory))} plots in {plot_directory}.")


def _needs_landmarks(config: Config) -> bool:
    features_name = resolve_plugin_specs(config)["features"].name
    return bool(load_class_of_kind("features", features_name).needs_landmarks)


def _parse_distance_names(config: Config, values: tuple[str, ...]) -> list[str]:
    """Split comma-separated values and drop repeats. With no values, return the defaults."""
    names = [name.strip() for value in values for name in value.split(",")]
    names = names or [resolve_plugin_specs(config)["distance"].name, *DEFAULT_DISTANCES]
    return list(dict.fromkeys(names))


def _list_rows(table: ResultTable) -> list[tuple[str, str, EvaluationResult]]:
    return [
        (distance_name, contamination_name, result)
        for contamination_name, results in table.items()
        for distance_name, result in results.items()
    ]


def _serialise_protocol(protocol: EvaluationProtocol) -> dict[str, Any]:
    return {
        "folds": protocol.fold_count,
        "seed": protocol.seed,
        "gallery_sets": protocol.gallery_sets_per_person,
        "probe_sets": protocol.max_probes_per_person,
        "set_size": protocol.max_set_size,
        "strangers": protocol.impostor_fraction,
    }


def _serialise_result(
    distance_name: str, contamination_name: str, result: EvaluationResult
) -> dict[str, Any]:
    return {
        "distance": distance_name,
        "contamination": contamination_name,
        "rank1": result.rank1,
        "rank1_deviation": result.rank1_deviation,
        "named": result.tpir,
        "curve": result.tpir_by_fpir,
        "samples_to_name": result.median_latency_samples,
        "seconds_to_name": result.median_latency_seconds,
        "training_seconds": result.training_cpu_seconds,
        "match_seconds": result.match_cpu_seconds,
        "probes": result.genuine_trials_per_fold,
        "strangers": result.impostor_trials_per_fold,
        "configured_named": result.configured_tpir,
        "configured_strangers_named": result.configured_fpir,
    }


def _print_results(metadata: dict[str, Any], table: ResultTable) -> None:
    rows = _list_rows(table)
    tpir_heading = f"Named at {100 * metadata['rate']:g}%"
    print_table(
        ["Distance", "Sets", "Rank-1", tpir_heading, "To name", "A match", "As configured"],
        [[*names, *_format_cells(result)] for *names, result in rows],
    )
    _, _, first_result = rows[0]
    print_notice(
        f"People: {metadata['people']}. Features: {metadata['features']}. "
        f"Folds: {metadata['folds']}, each with {first_result.genuine_trials_per_fold} genuine and "
        f"{first_result.impostor_trials_per_fold} impostor trials."
    )
    if first_result.impostor_trials_per_fold * metadata["rate"] < 1:
        print_notice(
            f"There are too few impostor trials to resolve --rate {metadata['rate']:g}, so the "
            "threshold rejects all of them."
        )


def _format_cells(result: EvaluationResult) -> list[str]:
    latency = configured_rates = "-"
    if result.median_latency_seconds is not None:
        latency = f"{result.median_latency_seconds:.2f} s"
    elif result.median_latency_samples is not None:
        latency = f"{result.median_latency_samples:g} samples"
    if result.configured_tpir is not None:
        configured_rates = f"{result.configured_tpir:.1%}, strangers {result.configured_fpir:.1%}"
    return [
        f"{result.rank1:.1%} ± {100 * result.rank1_deviation:.1f}",
        f"{result.tpir:.1%}",
        latency,
        f"{1000 * result.match_cpu_seconds:.2f} ms",
        configured_rates,
    ]
