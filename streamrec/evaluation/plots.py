"""Plots evaluation results. It needs the extra `plots`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from streamrec.errors import StreamrecError
from streamrec.evaluation.comparison import ResultTable
from streamrec.evaluation.scoring import EvaluationResult

try:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter
except ImportError:
    raise StreamrecError('Plots need matplotlib. Run: pip install ".[plots]"') from None


def save_plots(table: ResultTable, output_directory: Path) -> list[Path]:
    figures = {"rank-1.png": _plot_rank1(table)}
    for contamination_name, results in table.items():
        figures[f"named-{contamination_name}.png"] = _plot_tpir_curves(contamination_name, results)
    for file_name, figure in figures.items():
        figure.legend(loc="outside right upper", frameon=False)
        figure.savefig(output_directory / file_name, dpi=130)
    return [output_directory / file_name for file_name in figures]


def _plot_rank1(table: ResultTable) -> Figure:
    figure = Figure((max(7, 1.1 * len(table)), 4), layout="constrained")
    axes = figure.subplots()
    distance_names = list(next(iter(table.values())))
    bar_width = 0.8 / len(distance_names)
    for index, distance_name in enumerate(distance_names):
        results = [row[distance_name] for row in table.values()]
        axes.bar(
            np.arange(len(results)) - 0.4 + (index + 0.5) * bar_width,
            [result.rank1 for result in results],
            bar_width,
            yerr=[result.rank1_deviation for result in results],
            label=distance_name,
        )
    axes.set_xticks(range(len(table)), list(table), rotation=30, ha="right")
    axes.set(ylabel="Rank-1", ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _plot_tpir_curves(title: str, results: Mapping[str, EvaluationResult]) -> Figure:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for distance_name, result in results.items():
        curve = result.tpir_by_fpir
        axes.semilogx(list(curve), list(curve.values()), marker=".", label=distance_name)
    axes.set(title=title, xlabel="FPIR", ylabel="TPIR", ylim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=1))
    axes.grid(alpha=0.3)
    return figure
