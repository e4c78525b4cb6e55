"""Runs the benchmarks in sequence, and prints their tables as one Markdown page."""

import subprocess
import sys

from benchmarks.common import create_data_parser, print_progress

BENCHMARKS_WITH_DATA = ("cameras", "dozing", "video", "accuracy", "papers", "enrolment")
BENCHMARKS_WITHOUT_DATA = (
    "matching",
    "plugins",
    "journal",
    "console",
    "service",
    "cluster",
    "soak",
)
ALL_BENCHMARKS = BENCHMARKS_WITH_DATA + BENCHMARKS_WITHOUT_DATA


def main() -> None:
    parser = create_data_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=ALL_BENCHMARKS, default=ALL_BENCHMARKS)
    parser.add_argument(
        "--skip", nargs="+", choices=ALL_BENCHMARKS, default=(), help="soak takes 30 minutes"
    )
    arguments = parser.parse_args()
    failed_names = []
    for name in (name for name in arguments.only if name not in arguments.skip):
        print(f"\n## {name}", flush=True)
        data_option = ["--data", str(arguments.data)] if name in BENCHMARKS_WITH_DATA else []
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data_option]).returncode:
            failed_names.append(name)
    if failed_names:
        print_progress(f"Failed: {', '.join(failed_names)}")
        sys.exit(1)


if __name__ == "__main__":
    main()
