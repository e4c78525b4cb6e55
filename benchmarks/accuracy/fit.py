"""Fits the shipped calibrations, and writes them into the package."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.corpus import (
    Corpus,
    ImageTransform,
    build_sets,
    degrade_image,
    is_in_calibration_split,
    keep_image,
)
from benchmarks.common import create_data_parser, print_table
from streamrec.config import Config
from streamrec.evaluation.dataset import LabelledSet
from streamrec.evaluation.tails import ImpostorScores, fit_tail, measure_impostor_scores, shift_tail
from streamrec.pipeline.threads import limit_library_threads
from streamrec.recognition.calibration_files import (
    SHIPPED_CALIBRATION_DIRECTORY,
    Calibration,
    describe_method,
)
from streamrec.recognition.thresholds import ImpostorTailModel, ThresholdModel
from streamrec.registry import Plugins, load_plugins, resolve_plugin_specs

DETECTORS_BY_FEATURES = {"sface": ["yunet"], "lbp": ["haar", "yunet"], "pixels": ["haar", "yunet"]}
DISTANCES = ("pronn", "ahisd", "mmd")
ENROLLED_SET_SIZES = (1, 3, 5, 20)
MAX_PROBE_SIZE = 16


def main() -> None:
    parser = create_data_parser(__doc__)
    parser.add_argument(
        "--features", nargs="+", choices=DETECTORS_BY_FEATURES, default=DETECTORS_BY_FEATURES
    )
    parser.add_argument("--distances", nargs="+", choices=DISTANCES, default=DISTANCES)
    arguments = parser.parse_args()
    limit_library_threads()
    combinations = itertools.product(arguments.features, arguments.distances)
    print_table(
        "Thresholds at the default false_name_rate, for sets with a dispersion of 0",
        ["Features", "Distance", "1 set", "10", "100", "1,000"],
        (_write_calibration(arguments.data, *names) for names in combinations),
    )


def _write_calibration(data_directory: Path, features_name: str, distance_name: str) -> list[str]:
    """Fit and save one calibration, and return its table row."""
    tails: list[ImpostorTailModel] = []
    for detector_name in DETECTORS_BY_FEATURES[features_name]:
        names = {"detector": detector_name, "features": features_name, "distance": distance_name}
        config = Config.model_validate({kind: {"use": name} for kind, name in names.items()})
        plugins = load_plugins(resolve_plugin_specs(config))
        tails += _fit_tails(Corpus(data_directory, plugins), plugins, detector_name)
    Calibration(describe_method(plugins), tuple(tails)).save_file(SHIPPED_CALIBRATION_DIRECTORY)
    threshold_model = ThresholdModel(tuple(tails), Config().decision.false_name_rate)
    thresholds = [
        threshold_model.compute_thresholds(set_count, 0).accept_distance
        for set_count in (1, 10, 100, 1000)
    ]
    return [features_name, distance_name, *(f"{threshold:.3f}" for threshold in thresholds)]


def _fit_tails(corpus: Corpus, plugins: Plugins, detector_name: str) -> Iterator[ImpostorTailModel]:
    def measure_scores(
        gallery: list[LabelledSet], probes: list[LabelledSet], draw_count: int
    ) -> ImpostorScores:
        rng = np.random.default_rng(0)
        return ImpostorScores.concatenate(
            measure_impostor_scores(
                plugins,
                _subsample_sets(gallery, set_size, rng),
                _subsample_sets(probes, MAX_PROBE_SIZE, rng),
            )
            for set_size in ENROLLED_SET_SIZES * draw_count
        )

    def fit_population(
        name: str, gallery: list[LabelledSet], probes: list[LabelledSet], draw_count: int
    ) -> ImpostorTailModel:
        scores = measure_scores(gallery, probes, draw_count)
        return fit_tail(f"{name}, {detector_name}", scores, math.comb(len(probes), 2))

    def fit_lfw(name: str, transform: ImageTransform) -> ImpostorTailModel:
        all_sets = build_sets(corpus.load_lfw(transform))
        sets = [person for person in all_sets if is_in_calibration_split(person.label)]
        return fit_population(name, sets, sets, 1)

    lfw_tail = fit_lfw("LFW", keep_image)
    yield lfw_tail
    yield fit_lfw("LFW from one poor camera", degrade_image)
    orl = build_sets(corpus.load_orl())
    yield fit_population("ORL", orl, orl, 4)
    first_series, second_series = (build_sets(corpus.load_pointing(series)) for series in (1, 2))
    yield fit_population("Pointing'04", first_series, second_series, 6)
    clips = corpus.load_signers()
    yield shift_tail(f"Intel signers, {detector_name}", measure_scores(clips, clips, 4), lfw_tail)


def _subsample_sets(
    sets: list[LabelledSet], max_size: int, rng: np.random.Generator
) -> list[LabelledSet]:
    return [
        LabelledSet(source.label, rng.permutation(source.samples)[:max_size]) for source in sets
    ]


if __name__ == "__main__":
    main()
