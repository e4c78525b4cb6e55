"""The public plugin API. A plugin imports no other module of streamrec."""

import os

from streamrec.api.hooks import hookimpl
from streamrec.api.model_files import ModelFile
from streamrec.api.protocols import (
    Detector,
    Distance,
    Features,
    PairwiseDistance,
    Plugin,
    Scorer,
    SetModel,
)
from streamrec.api.sets import AffineHull, Manifold, SampleSet
from streamrec.api.values import Box, Detections, Face, Image, Labels, Matrix, Vector
from streamrec.errors import StreamrecError

__all__ = [
    "AffineHull",
    "Box",
    "Detections",
    "Detector",
    "Distance",
    "Face",
    "Features",
    "Image",
    "Labels",
    "Manifold",
    "Matrix",
    "ModelFile",
    "PairwiseDistance",
    "Plugin",
    "SampleSet",
    "Scorer",
    "SetModel",
    "StreamrecError",
    "Vector",
    "hookimpl",
]

# onnxruntime reads this once, on import. The registry imports this module before any plugin.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
