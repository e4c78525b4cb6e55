"""The speed of the distances, against a pairwise loop over the papers' equations."""

import argparse
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import literal
from benchmarks.common import measure_cpu_time, print_table
from streamrec import set_distance
from streamrec.api import Distance, Matrix, SampleSet, Scorer, SetModel, Vector
from streamrec.registry import PluginSpec, build_plugin, load_class_of_kind

METHODS = (
    *("pronn", "ahisd", "chisd", "sanp", "dcc", "mda", "cdl"),
    *("mmd", "msm", "lle_kmeans", "eigenface", "fisherface"),
)
LITERAL_FUNCTIONS: dict[str, Callable[[Any, Any], float]] = {
    "pronn": literal.compute_pronn,
    "ahisd": literal.compute_ahisd,
    "mmd": literal.compute_mmd,
}
LITERAL_PAIR_COUNT = 300
"""The loop's cost per pair is constant, so it is timed on this many pairs and scaled up."""
PROBE_COUNT = 4

type Row = tuple[object, ...]


class SearchCase(NamedTuple):
    method: str
    person_count: int
    is_pruned: bool
    target_speedup: str
    dimensions: int = 128
    set_size_range: tuple[int, int] = 5, 5
    """The minimum and maximum number of samples per enrolled person."""
    probe_size: int = 10


SEARCH_CASES = (
    SearchCase("pronn", 10_000, is_pruned=True, target_speedup="1,000×"),
    SearchCase("pronn", 10_000, is_pruned=True, target_speedup="1,000×", set_size_range=(1, 10)),
    SearchCase("pronn", 1_000, is_pruned=True, target_speedup="", dimensions=2_000),
    SearchCase("pronn", 1_000, is_pruned=False, target_speedup="50×"),
    SearchCase("pronn", 1_000, is_pruned=False, target_speedup="50×", set_size_range=(1, 10)),
    SearchCase("ahisd", 1_000, is_pruned=False, target_speedup="10×"),
    SearchCase("mmd", 1_000, is_pruned=True, target_speedup="10×"),
    SearchCase("mmd", 1_000, is_pruned=False, target_speedup="10×"),
)


def make_embeddings(person_id: int, seed: int, sample_count: int, dimensions: int) -> Matrix:
    """Return unit vectors with cosines like SFace's: about 0.65 within a person, 0.1 between."""
    common = np.random.default_rng(0).normal(size=dimensions)
    identity = np.random.default_rng([1, person_id]).normal(size=dimensions)
    noise = np.random.default_rng([2, person_id, seed]).normal(size=(sample_count, dimensions))
    samples = np.sqrt(0.1) * common + np.sqrt(0.55) * identity + np.sqrt(0.35) * noise
    return SampleSet(samples).directions()


def make_pixel_vectors(person_id: int, seed: int, sample_count: int, dimensions: int) -> Matrix:
    """Return grey levels whose variance spectrum decays like that of face images."""
    rng = np.random.default_rng([3, person_id])
    mean, modes = rng.uniform(0.3, 0.7, dimensions), rng.normal(size=(dimensions, dimensions))
    weights = np.random.default_rng([4, person_id, seed]).normal(size=(sample_count, dimensions))
    samples: Matrix = mean + weights * 0.06 / np.arange(1, dimensions + 1) ** 0.6 @ modes
    return samples


def measure_min_seconds(function: Callable[[], object], repeat_count: int = 5) -> float:
    return min(measure_cpu_time(function)[0] for _ in range(repeat_count))


def build_method(method: str) -> tuple[SetModel[Any], Distance[Any]]:
    set_model_name = load_class_of_kind("distance", method).default_set_model
    set_model = build_plugin("set_model", PluginSpec(set_model_name))
    return set_model, build_plugin("distance", PluginSpec(method))


def measure_search_row(case: SearchCase) -> Row:
    set_model, distance = build_method(case.method)
    min_size, max_size = case.set_size_range
    set_sizes = itertools.cycle(range(min_size, max_size + 1))
    sets = [
        make_embeddings(person_id, 0, next(set_sizes), case.dimensions)
        for person_id in range(case.person_count)
    ]
    genuine_ids = range(PROBE_COUNT // 2)
    impostor_ids = range(case.person_count, case.person_count + PROBE_COUNT // 2)
    probes = [
        set_model.fit(make_embeddings(person_id, 1, case.probe_size, case.dimensions))
        for person_id in (*genuine_ids, *impostor_ids)
    ]
    fit_seconds, gallery = measure_cpu_time(lambda: [set_model.fit(samples) for samples in sets])

    def search_gallery(scorer: Scorer[Any], probe: Any) -> Vector:
        return scorer.nearest(probe, 2) if case.is_pruned else scorer.distances(probe)

    def prepare_scorer() -> Scorer[Any]:
        scorer = distance.prepare(gallery, np.arange(case.person_count))
        search_gallery(scorer, probes[0])  # some scorers pack the gallery lazily
        return scorer

    prepare_seconds, scorer = measure_cpu_time(prepare_scorer)
    for probe in probes:
        expected = scorer.distances(probe).argsort()[:2]
        actual = search_gallery(scorer, probe).argsort()[:2]
        assert list(actual) == list(expected), f"pruning found {actual}, not {expected}"
    search_seconds = measure_min_seconds(
        lambda: [search_gallery(scorer, probe) for probe in probes]
    )
    search_seconds /= PROBE_COUNT
    pairs = list(zip(itertools.cycle(probes), gallery[:LITERAL_PAIR_COUNT]))
    compute_literal = LITERAL_FUNCTIONS[case.method]
    loop_seconds = measure_min_seconds(lambda: [compute_literal(*pair) for pair in pairs], 3)
    loop_seconds *= case.person_count / len(pairs)
    set_size_text = f"{max_size}" if min_size == max_size else f"{min_size} to {max_size}"
    return (
        f"`{case.method}`, {'best two' if case.is_pruned else 'all'} of {case.person_count:,}",
        f"{set_size_text} × {case.dimensions:,}",
        *(f"{seconds * 1e3:,.0f}" for seconds in (fit_seconds, prepare_seconds, loop_seconds)),
        f"{search_seconds * 1e3:.2f}",
        f"{loop_seconds / search_seconds:,.0f}×",
        case.target_speedup,
    )


def measure_large_set_row(method: str) -> Row:
    set_model, distance = build_method(method)

    def measure_cells(make_samples: Callable[[int, int, int, int], Matrix]) -> Iterator[str]:
        sets = [make_samples(person_id, 0, 300, 400) for person_id in range(20)]
        probe = make_samples(3, 1, 300, 400)
        training_seconds, scorer = measure_cpu_time(
            lambda: distance.prepare([set_model.fit(samples) for samples in sets], np.arange(20))
        )
        yield f"{training_seconds:.2f}"
        yield f"{measure_min_seconds(lambda: scorer.distances(set_model.fit(probe)), 2):.3f}"

    return f"`{method}`", *measure_cells(make_pixel_vectors), *measure_cells(make_embeddings), "0.5"


def measure_single_pair_row(method: str) -> Row:
    cells = []
    for set_size in 5, 50, 500:
        a, b = (make_embeddings(person_id, 0, set_size, 128) for person_id in (0, 1))
        cells.append(f"{measure_min_seconds(partial(set_distance, a, b, method)) * 1e3:.2f}")
    return f"`{method}`", *cells


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    threadpool_limits(1)
    print_table(
        "One probe of 10 samples against a gallery, in ms of CPU time",
        ("Search", "Enrolled sets", "Fit", "Prepare", "Literal loop", "Ours", "Speed-up", "Target"),
        map(measure_search_row, SEARCH_CASES),
    )
    print_table(
        "One probe against 20 sets of 300 × 400, in s of CPU time",
        ("Method", "Pixel-like: train", "match", "Full rank: train", "match", "Target"),
        map(measure_large_set_row, METHODS),
    )
    print_table(
        "One call of set_distance in 128 dimensions, in ms of CPU time",
        ("Method", "5 samples", "50", "500"),
        map(measure_single_pair_row, LITERAL_FUNCTIONS),
    )


if __name__ == "__main__":
    main()
