"""`streamrec calibrate`."""

import statistics
from pathlib import Path
from typing import Any

import click

from streamrec.cli.labelled_data import LabelledData
from streamrec.cli.options import json_option, with_stores
from streamrec.cli.output import escape_unprintable, print_json, print_notice
from streamrec.config import Config
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.errors import StreamrecError
from streamrec.evaluation.calibration import MIN_PEOPLE_FOR_RELIABLE_FIT, SiteFit, fit_site
from streamrec.evaluation.confusion import ConfusablePair
from streamrec.evaluation.dataset import LabelledSet
from streamrec.evaluation.extraction import ExtractionOptions
from streamrec.pipeline.threads import limit_library_threads
from streamrec.recognition.calibration_files import (
    describe_method,
    get_calibration_path,
    get_site_calibration_directory,
)
from streamrec.recognition.thresholds import ThresholdModel, compute_dispersion
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs
from streamrec.store.gallery import Gallery
from streamrec.store.names import casefold_name


@click.command()
@click.argument("data_path", metavar="[DATA]", required=False, type=click.Path(path_type=Path))
@click.option(
    "--reset", "is_reset", is_flag=True, help="Delete the site's calibration for these plugins."
)
@json_option
@with_stores
def calibrate(config: Config, data_path: Path | None, is_reset: bool, as_json: bool) -> None:
    """Fit the thresholds to the gallery, and to any labelled DATA as `evaluate` reads it.

    It warns of people who are enrolled twice or easily confused. Only a few numbers are stored.
    """
    plugins = load_plugins(resolve_plugin_specs(config))
    site_directory = get_site_calibration_directory(config)
    if is_reset:
        get_calibration_path(site_directory, describe_method(plugins)).unlink(missing_ok=True)
        print_notice("The site now has no calibration of its own for these plugins.")
        return
    limit_library_threads()
    with Gallery(config.state_directory, "existing") as gallery:
        snapshot = load_snapshot(gallery, plugins)
    enrolled_sets = [LabelledSet(enrolled.name, enrolled.samples) for enrolled in snapshot]
    extra_sets = _read_extra_sets(data_path, plugins, enrolled_sets) if data_path else []
    sets = enrolled_sets + extra_sets
    false_name_rate = config.decision.false_name_rate
    fit = fit_site(plugins, sets, false_name_rate)
    path = fit.calibration.save_file(site_directory)

    # Report the threshold for a probe and an enrolled set that both have the median dispersion.
    dispersions = [compute_dispersion(labelled_set.samples) for labelled_set in sets]
    threshold_model = ThresholdModel(fit.calibration.tails, false_name_rate)
    threshold = threshold_model.compute_thresholds(
        len(enrolled_sets), 2 * statistics.median(dispersions)
    ).accept_distance
    if as_json:
        print_json(
            {
                "people": fit.person_count,
                "sets": len(sets),
                "false_name_rate": false_name_rate,
                "threshold": threshold,
                "rests_on_shipped": fit.has_shipped_tails,
                "confusions": [_serialise_pair(pair) for pair in fit.confusable_pairs],
                "path": str(path),
            }
        )
    else:
        _print_summary(fit, threshold, path)
    if plugins.distance.learns_from_gallery:
        print_notice(
            "This distance learns from the gallery, so calibrate again whenever that changes."
        )
    if config.decision.threshold is not None:
        print_notice(
            "The config sets [decision] threshold. Remove it, or this calibration is not used."
        )


def _read_extra_sets(
    data_path: Path, plugins: Plugins, enrolled_sets: list[LabelledSet]
) -> list[LabelledSet]:
    """Read DATA. A label that equals an enrolled name after case folding becomes that name."""
    data = LabelledData(data_path)
    if data.has_features:
        raise StreamrecError(f"{data_path} holds features. Calibration needs images or videos.")
    enrolled_names = {casefold_name(enrolled.label): enrolled.label for enrolled in enrolled_sets}
    return [
        LabelledSet(enrolled_names.get(casefold_name(extra.label), extra.label), extra.samples)
        for extra in data.read_dataset(plugins, ExtractionOptions()).sets
    ]


def _serialise_pair(pair: ConfusablePair) -> dict[str, Any]:
    return {
        "names": pair.names,
        "distance": pair.distance,
        "variety": pair.dispersion,
        "twice": pair.is_duplicate,
    }


def _print_summary(fit: SiteFit, threshold: float, path: Path) -> None:
    lines = [
        f"Calibrated on {fit.person_count} people. "
        f"At their median dispersion the threshold is {threshold:.3g}."
    ]
    if fit.has_shipped_tails:
        lines.append(
            f"Until {MIN_PEOPLE_FOR_RELIABLE_FIT} people have several samples each, calibration "
            "can only make the shipped thresholds stricter."
        )
    elif fit.person_count < MIN_PEOPLE_FOR_RELIABLE_FIT:
        lines.append(
            f"With fewer than {MIN_PEOPLE_FOR_RELIABLE_FIT} people the threshold is conservative. "
            "Add people to identify more tracks."
        )
    for pair in fit.confusable_pairs:
        issue = "may be one person, enrolled twice" if pair.is_duplicate else "are easily confused"
        lines.append(f"Warning: {' and '.join(pair.names)} {issue} ({pair.distance:.3g} apart).")
    lines.append(f"Saved {path}. Reload the daemon to use it.")
    for line in lines:
        click.echo(escape_unprintable(line))
