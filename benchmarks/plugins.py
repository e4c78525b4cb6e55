"""The CPU time of one call of each built-in detector and feature extractor."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.common import measure_cpu_time, print_table
from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_frames
from streamrec.detection.photos import crop_photo_faces
from streamrec.pipeline.threads import limit_library_threads
from streamrec.registry import PluginSpec, build_plugin

CALL_COUNT = 60
SCENES = {
    "a region of 96×96": ((96, 96), SyntheticPerson(5, start=(0.5, 0.5), head_width=56)),
    "an image of 640×360": ((640, 360), SyntheticPerson(5)),
}


def measure_milliseconds(function: Callable[[], object]) -> str:
    """Return the fastest call's time, which is the least affected by other load."""
    return f"{min(measure_cpu_time(function)[0] for _ in range(CALL_COUNT)) * 1000:.2g}"


def measure_rows() -> Iterator[tuple[str, str, str]]:
    for name in ("yunet", "haar"):
        detector = build_plugin("detector", PluginSpec(name))
        for description, (size, person) in SCENES.items():
            image = next(render_frames([person], size=size))
            yield name, description, measure_milliseconds(partial(detector.detect, image))
    faces = crop_photo_faces(build_plugin("detector", PluginSpec("yunet")), orl.load_photo(5, 1))
    for name in ("sface", "lbp", "pixels"):
        features = build_plugin("features", PluginSpec(name))
        yield name, "one face", measure_milliseconds(partial(features.extract, faces))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    limit_library_threads()
    print_table("Detectors and features", ["Plugin", "Input", "CPU ms"], measure_rows())


if __name__ == "__main__":
    main()
