"""The compared methods, each as a decision rule with one threshold to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.vote import compute_trimmed_mean, select_by_weighted_vote
from streamrec.api import Matrix, Vector
from streamrec.config import Config
from streamrec.evaluation.comparison import load_method
from streamrec.evaluation.dataset import LabelledSet, build_gallery_index


@dataclass(frozen=True, eq=False)
class Probe:
    label: str
    samples: Matrix
    face_areas: Vector
    """In square pixels, one per sample."""


class Prediction(NamedTuple):
    distance: float
    """The smallest threshold at which the probe is accepted."""
    get_label: Callable[[float], str]
    """Returns the predicted label at a threshold."""


type Predictor = Callable[[Probe], Prediction]
type Method = Callable[[list[LabelledSet]], Predictor]
"""Enrols a gallery."""


def build_methods() -> dict[str, Method]:
    return {
        "One frame": partial(_build_cosine_predictor, lambda samples: samples[0]),
        "Weighted vote": _build_vote_predictor,
        "Trimmed mean": partial(_build_cosine_predictor, compute_trimmed_mean),
        "ProNN as published": partial(_build_set_predictor, "pronn", is_tuned=False),
        "AHISD as tuned": partial(_build_set_predictor, "ahisd"),
        "MMD as tuned": partial(_build_set_predictor, "mmd"),
        "**ProNN as tuned, the default**": partial(_build_set_predictor, "pronn"),
    }


def _build_cosine_predictor(
    pool_samples: Callable[[Matrix], Vector], gallery: list[LabelledSet]
) -> Predictor:
    means = np.array([compute_trimmed_mean(enrolled.samples) for enrolled in gallery])

    def predict(probe: Probe) -> Prediction:
        cosines = means @ pool_samples(probe.samples)
        return Prediction(1 - cosines.max(), lambda _: gallery[cosines.argmax()].label)

    return predict


def _build_vote_predictor(gallery: list[LabelledSet]) -> Predictor:
    means = np.array([compute_trimmed_mean(enrolled.samples) for enrolled in gallery])

    def predict(probe: Probe) -> Prediction:
        cosines = probe.samples @ means.T
        votes = [*zip(cosines.argmax(axis=1), cosines.max(axis=1), probe.face_areas, strict=True)]
        return Prediction(
            1 - cosines.max(),
            lambda threshold: gallery[select_by_weighted_vote(votes, 1 - threshold) or 0].label,
        )

    return predict


def _build_set_predictor(
    distance_name: str, gallery: list[LabelledSet], *, is_tuned: bool = True
) -> Predictor:
    plugins = load_method(Config(), distance_name, is_tuned=is_tuned).plugins
    gallery_index = build_gallery_index(plugins, gallery)

    def predict(probe: Probe) -> Prediction:
        distances = gallery_index.compute_distances(probe.samples)
        return Prediction(float(distances.min()), lambda _: gallery[distances.argmin()].label)

    return predict
