"""Measures impostor distances, and fits their lower tail so that it can be extrapolated."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri, ndtri

from streamrec.api import Vector
from streamrec.evaluation.dataset import LabelledSet, build_gallery_index
from streamrec.recognition.thresholds import (
    ImpostorTailModel,
    ThresholdParameters,
    compute_dispersion,
)
from streamrec.registry import Plugins

PROBE_PREFIX_LENGTHS = (1, 3, 6, 16)
ERROR_PENALTY_BY_POWER = {1.0: 1.0, 1 / 3: 1.5, -1.0: 3.0}
"""The power transforms for plain, squared and reciprocal distances. One that extrapolates less
conservatively is chosen only if its fit error is smaller by this factor."""
CONFIDENCE_LEVEL = 0.9
TAIL_PAIR_COUNT = 200
"""The fit uses the lowest distances of about this many pairs of people."""
DISPERSION_BIN_COUNT = 6
MIN_IMPOSTOR_MARGIN_FRACTION = 0.03
REFERENCE_PROBABILITY = 0.001 / ThresholdParameters().effective_test_count
"""The false match probability of one comparison, at an FPIR of 0.1% and one enrolled set."""


@dataclass(frozen=True, eq=False)
class ImpostorScores:
    """Comparisons between sets of different people. Both vectors have one entry per comparison."""

    distances: Vector
    dispersions: Vector
    """The sum of the two sets' dispersions."""
    self_distance: float = 0.0

    def normalise_distances(self, dispersion_decay: float) -> Vector:
        """Return the distances extrapolated to a dispersion of 0."""
        scales: Vector = np.exp(dispersion_decay * self.dispersions)
        return self.self_distance + (self.distances - self.self_distance) * scales

    def estimate_dispersion_decay(self) -> float:
        """Return the rate at which the log of the 10th percentile falls with dispersion."""
        bins = np.array_split(np.argsort(self.dispersions, kind="stable"), DISPERSION_BIN_COUNT)
        if len(bins[-1]) == 0 or np.ptp(self.dispersions) < 0.01:
            return 0.0
        quantiles = np.array([np.quantile(self.distances[rows], 0.1) for rows in bins])
        quantiles -= self.self_distance
        if quantiles.min() <= 0:
            return 0.0
        mean_dispersions = [self.dispersions[rows].mean() for rows in bins]
        slope = np.polyfit(mean_dispersions, np.log(quantiles), 1)[0]
        return _round_significant(max(0.0, -slope))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls(
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.dispersions for part in parts]),
            min(part.self_distance for part in parts),
        )


def measure_impostor_scores(
    plugins: Plugins, gallery: Sequence[LabelledSet], probes: Iterable[LabelledSet]
) -> ImpostorScores:
    """Compare each probe with other people's sets, at several lengths like a growing track."""
    gallery_index = build_gallery_index(plugins, gallery)
    labels = np.array([enrolled.label for enrolled in gallery])
    gallery_dispersions = np.array([compute_dispersion(enrolled.samples) for enrolled in gallery])
    self_distance = float(
        gallery_index.compute_distances(gallery[0].samples, is_exhaustive=True)[0]
    )
    self_distance = round(max(0.0, self_distance), 3)
    parts = []
    for probe in probes:
        is_other_person = labels != probe.label
        for length in sorted({min(length, len(probe.samples)) for length in PROBE_PREFIX_LENGTHS}):
            samples = probe.samples[:length]
            distances = gallery_index.compute_distances(samples, is_exhaustive=True)[
                is_other_person
            ]
            dispersions = gallery_dispersions[is_other_person] + compute_dispersion(samples)
            parts.append(ImpostorScores(distances, dispersions, self_distance))
    return ImpostorScores.concatenate(parts)


def fit_tail(population: str, scores: ImpostorScores, pair_count: int) -> ImpostorTailModel:
    """Fit a line to the lower end of the normal Q-Q plot of the power-transformed distances.

    `pair_count` is the number of distinct pairs of people, each of which may have many scores.
    With fewer pairs the fit spans more of the distribution, and its slope and intercept move
    further towards their conservative confidence bounds.
    """
    dispersion_decay = scores.estimate_dispersion_decay()
    distances, self_distance = scores.normalise_distances(dispersion_decay), scores.self_distance
    min_probability = max(0.5 / len(distances), 0.2 / pair_count)
    max_probability = np.clip(TAIL_PAIR_COUNT / pair_count, 0.01, 0.5)
    power = _select_power(distances, np.geomspace(min_probability, 0.5, 20), self_distance)
    probabilities = np.geomspace(min_probability, max_probability, 20)
    quantiles = _apply_power(np.quantile(distances, probabilities), power, self_distance)
    slope, intercept = np.polyfit(ndtri(probabilities), quantiles, 1)
    slope *= np.sqrt((pair_count - 1) / chdtri(pair_count - 1, CONFIDENCE_LEVEL))
    intercept -= slope * ndtri(CONFIDENCE_LEVEL) / np.sqrt(pair_count)
    return ImpostorTailModel(
        population,
        power,
        _round_significant(intercept),
        _round_significant(slope),
        dispersion_decay,
        self_distance,
    )


def shift_tail(
    population: str, scores: ImpostorScores, tail: ImpostorTailModel
) -> ImpostorTailModel:
    """Shift `tail` so that it just rejects the nearest impostor, for too few people to fit one."""
    threshold = scores.normalise_distances(tail.dispersion_decay).min()
    threshold -= MIN_IMPOSTOR_MARGIN_FRACTION * (threshold - tail.self_distance)
    transformed = float(_apply_power(threshold, tail.power, tail.self_distance))
    intercept = transformed - tail.slope * ndtri(REFERENCE_PROBABILITY)
    return dataclasses.replace(tail, population=population, intercept=_round_significant(intercept))


def _apply_power(distances: Vector | np.floating, power: float, self_distance: float) -> Vector:
    offsets = distances - (self_distance if power > 0 else 0)
    transformed: Vector = np.sign(offsets) * np.abs(offsets) ** power
    return transformed


def _select_power(distances: Vector, probabilities: Vector, self_distance: float) -> float:
    """Return the power whose normal Q-Q plot has the smallest penalised fit error."""
    quantiles = np.quantile(distances, probabilities)
    if not self_distance < quantiles[0] < quantiles[-1]:
        return 1.0

    def compute_fit_error(power: float) -> float:
        transformed = _apply_power(quantiles, power, self_distance)
        correlation = np.corrcoef(ndtri(probabilities), transformed)[0, 1]
        return float(ERROR_PENALTY_BY_POWER[power] * (1 - correlation**2))

    return min(ERROR_PENALTY_BY_POWER, key=compute_fit_error)


def _round_significant(value: float) -> float:
    return float(f"{value:.5g}")
