"""Requests for model calls. A stage yields them, and `pipeline.batch_runner` makes the calls."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

from streamrec.api import Detections, Face, Image, Vector
from streamrec.registry import Plugins

type ModelCall[Input, Output] = Callable[[Plugins, Sequence[Input]], Sequence[Output]]
"""Returns one output for each input, so the inputs of several requests can share a call."""


class ModelRequest(NamedTuple):
    call: ModelCall[Any, Any]
    inputs: Sequence[Any]


type ModelTask[Result] = Generator[ModelRequest, Sequence[Any], Result]
"""Yields requests, is sent the outputs of each, and returns a result."""


def request_model[Input, Output](
    call: ModelCall[Input, Output], inputs: Sequence[Input]
) -> ModelTask[Sequence[Output]]:
    """It yields even with no `inputs`, which keeps the tasks of a batch in the same phase."""
    return (yield ModelRequest(call, inputs))


def detect_in_regions(plugins: Plugins, images: Sequence[Image]) -> list[Detections]:
    """`images` may differ in size."""
    return [plugins.detector.detect(image) for image in images]


def detect_in_rois(plugins: Plugins, images: Sequence[Image]) -> list[Detections]:
    """`images` must all have one size."""
    return plugins.detector.detect_each(images)


def extract_features(plugins: Plugins, faces: Sequence[Face]) -> list[Vector]:
    return list(plugins.features.extract(faces))
