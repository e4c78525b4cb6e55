"""The benchmarks' shared argument parser, build cache, CPU timer and table output."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import platformdirs

from streamrec.paths import get_environment_path


def create_data_parser(description: str | None) -> argparse.ArgumentParser:
    """Create a parser with the required option --data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the directory of research data")
    return parser


def get_cache_directory() -> Path:
    """The cache holds files derived from research data, so it is outside the checkout."""
    directory = get_environment_path("STREAMREC_BENCHMARK_CACHE")
    directory = directory or platformdirs.user_cache_path("streamrec-benchmarks")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def get_or_build_cached(name: str, build: Callable[[Path], object]) -> Path:
    """Return the cached file or directory `name`. If absent, `build` creates it, atomically."""
    path = get_cache_directory() / name
    if not path.exists():
        print_progress(f"Building {path}")
        partial_path = path.with_name(f"partial-{time.time_ns()}-{name}")
        build(partial_path)
        partial_path.rename(path)
    return path


def measure_cpu_time[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Call `function`, and return this thread's CPU seconds and the result."""
    start_time = time.thread_time()
    result = function()
    return time.thread_time() - start_time, result


def print_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as `rows` yields it."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
