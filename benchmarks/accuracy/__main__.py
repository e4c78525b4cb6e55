"""Accuracy against the baselines, and the TPIR and FPIR of the shipped thresholds."""

from benchmarks.accuracy import comparison, shipped_thresholds
from benchmarks.accuracy.corpus import Corpus
from benchmarks.accuracy.methods import build_methods
from benchmarks.common import create_data_parser, print_table
from streamrec.config import Config
from streamrec.pipeline.threads import limit_library_threads
from streamrec.recognition.calibration_files import load_threshold_model
from streamrec.registry import load_plugins, resolve_plugin_specs


def main() -> None:
    data_directory = create_data_parser(__doc__).parse_args().data
    limit_library_threads()
    plugins = load_plugins(resolve_plugin_specs(Config()))
    corpus = Corpus(data_directory, plugins, has_quality_gate=False)
    print_table(
        "TPIR at an FPIR of 1% (targets: half the vote's misses, 98% when contaminated, "
        "within 0.5 points of the trimmed mean)",
        comparison.HEADINGS,
        comparison.measure_rows(corpus, build_methods()),
    )
    for preset in ("neural", "classic"):
        config = Config(preset=preset)
        plugins = load_plugins(resolve_plugin_specs(config))
        print_table(
            f"`{preset}` at the default false_name_rate (target: an FPIR of 0.1%)",
            shipped_thresholds.HEADINGS,
            shipped_thresholds.measure_rows(
                Corpus(data_directory, plugins), plugins, load_threshold_model(config, plugins)
            ),
        )


if __name__ == "__main__":
    main()
