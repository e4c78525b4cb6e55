"""The papers' experiment: twelve methods on 20×20 grey pixels, on clean and contaminated sets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.accuracy.corpus import read_labels
from benchmarks.common import create_data_parser, print_table
from benchmarks.matching import METHODS
from streamrec.api import Image
from streamrec.config import Config
from streamrec.evaluation.comparison import load_method
from streamrec.evaluation.contamination import CONTAMINATIONS
from streamrec.evaluation.dataset import Dataset, LabelledSet
from streamrec.evaluation.extraction import FeatureExtractor
from streamrec.evaluation.folds import EvaluationProtocol, make_folds
from streamrec.evaluation.npz_file import NpzFile
from streamrec.evaluation.scoring import EvaluationResult, score_fold, summarise_scores
from streamrec.imaging.image_io import read_image
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import Plugins

DEFAULT_CONTAMINATIONS = "clean", "false-detections", "both-1"

type MethodResults = dict[str, dict[str, EvaluationResult]]
"""Indexed by method, then by contamination name."""


def load_published_plugins(method: str) -> Plugins:
    return load_method(Config(preset="paper"), method, is_tuned=False).plugins


def read_pointing(directory: Path, extractor: FeatureExtractor) -> Dataset:
    """Return one set for each person and series, cropped to the data set's face boxes."""

    def crop_face(row: dict[str, str]) -> Image:
        x, y, width, height = (int(row[key]) for key in ("cx", "cy", "w", "h"))
        top, left = max(0, y - height // 2), max(0, x - width // 2)
        return read_image(directory / row["file"])[top : top + height, left : left + width]

    rows_by_set: dict[tuple[str, str], list[dict[str, str]]] = {}
    for row in read_labels(directory):
        rows_by_set.setdefault((row["person"], row["series"]), []).append(row)
    sets = tuple(
        LabelledSet(label, extractor.extract_from_images(map(crop_face, rows), is_cropped=True))
        for (label, _), rows in rows_by_set.items()
    )
    return Dataset(sets, extractor.extract_false_detections())


def read_npz(path: Path, extractor: FeatureExtractor) -> Dataset:
    return Dataset(NpzFile(path).read_dataset(extractor).sets, extractor.extract_false_detections())


def load_experiments(
    data_directory: Path, fold_count: int
) -> Iterator[tuple[str, Dataset, EvaluationProtocol]]:
    for title, read_dataset, name, protocol_options in (
        ("Pointing'04", read_pointing, "pointing04", {}),
        ("Yale B", read_npz, "yaleb_48x42.npz", {"max_set_size": 32}),
        ("ETH-80", read_npz, "eth80_gray20.npz", {"gallery_sets_per_person": 5}),
    ):
        extractor = FeatureExtractor(load_published_plugins("pronn"))
        dataset = read_dataset(data_directory / name, extractor)
        yield title, dataset, EvaluationProtocol(fold_count, **protocol_options)


def evaluate_method(
    method: str, contamination_name: str, dataset: Dataset, protocol: EvaluationProtocol
) -> EvaluationResult:
    plugins, contamination = load_published_plugins(method), CONTAMINATIONS[contamination_name]
    scores = [
        score_fold(plugins, contamination.contaminate_fold(fold, dataset.false_detections, seed))
        for seed, fold in enumerate(make_folds(dataset, protocol))
    ]
    return summarise_scores(scores, fpir=0.01)


def measure_rows(
    dataset: Dataset,
    protocol: EvaluationProtocol,
    contamination_names: Sequence[str],
    results: MethodResults,
) -> Iterator[tuple[str, ...]]:
    """Yield each method's row as soon as it is measured, and store its results in `results`."""
    for method in METHODS:
        results[method] = {
            name: evaluate_method(method, name, dataset, protocol) for name in contamination_names
        }
        first_result = results[method][contamination_names[0]]
        yield (
            f"`{method}`",
            *(f"{100 * result.rank1:.0f}" for result in results[method].values()),
            f"{first_result.training_cpu_seconds:.2f}",
            f"{first_result.match_cpu_seconds * 1e3:.1f}",
        )


def plot_rank1(
    results_by_title: dict[str, MethodResults], contamination_names: Sequence[str]
) -> Figure:
    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplots(1, len(results_by_title), sharey=True)
    for axes, (title, results) in zip(panels, results_by_title.items(), strict=True):
        for index, name in enumerate(contamination_names):
            rank1_values = [results[method][name].rank1 for method in METHODS]
            y_values = np.arange(len(METHODS)) + 0.5 * (index / len(contamination_names) - 0.4)
            axes.plot(rank1_values, y_values, "oXv^s"[index % 5], markersize=5, label=name)
        axes.set(title=title, xlabel="Rank-1", xlim=(-0.03, 1.03), ylim=(len(METHODS) - 0.5, -0.5))
        axes.set_yticks(range(len(METHODS)), METHODS)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        for row_index in range(0, len(METHODS), 2):
            axes.axhspan(row_index - 0.5, row_index + 0.5, color="0.94", zorder=0)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def main() -> None:
    parser = create_data_parser(__doc__)
    parser.add_argument("--folds", type=int, default=2)
    parser.add_argument(
        "--contaminations", nargs="+", choices=CONTAMINATIONS, default=DEFAULT_CONTAMINATIONS
    )
    parser.add_argument("--plot", type=Path, help="the output path for a plot of the tables")
    arguments = parser.parse_args()
    limit_library_threads()
    results_by_title: dict[str, MethodResults] = {}
    for title, dataset, protocol in load_experiments(arguments.data, arguments.folds):
        results = results_by_title[title] = {}
        print_table(
            f"{title}: rank-1 in percent, and CPU time",
            ("Method", *arguments.contaminations, "Training, s", "One probe, ms"),
            measure_rows(dataset, protocol, arguments.contaminations, results),
        )
    if arguments.plot:
        plot_rank1(results_by_title, arguments.contaminations).savefig(arguments.plot, dpi=110)


if __name__ == "__main__":
    main()
