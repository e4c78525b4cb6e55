"""Converts `false_name_rate` to distance thresholds, using models of the impostor distances."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from streamrec.api import Matrix, SampleSet

# `inv_cdf` is undefined at 0, and a tail model describes only distances below the median.
MIN_TAIL_PROBABILITY = 1e-300
MAX_TAIL_PROBABILITY = 0.5


@dataclass(frozen=True)
class ThresholdParameters:
    effective_test_count: int = 3
    """A track is matched at every new sample. Those correlated tests count as this many."""
    margin_ratio: float = 0.04
    """The minimum margin between the two nearest people, as a fraction of the accept distance."""
    plausible_rate_factor: float = 50
    """A match is plausible if it would be accepted at this multiple of `false_name_rate`."""
    fixed_plausible_factor: float = 1.05
    """With a fixed threshold, a match is plausible up to this multiple of that threshold."""


@dataclass(frozen=True)
class ImpostorTailModel:
    """The lower tail of the distances between different people, in one population.

    In that tail, `distance ** power` is modelled as `intercept + slope * z`, where z is standard
    normal. For a positive `power`, the distance is measured from `self_distance`.
    """

    population: str
    power: float
    intercept: float
    slope: float
    dispersion_decay: float
    """Dispersed sets are nearer to everyone: log(distance) falls by this value × dispersion."""
    self_distance: float = 0.0
    """The distance from a set to itself."""

    def compute_quantile(self, probability: float, dispersion: float) -> float:
        """Return the distance below which an impostor comparison falls with `probability`."""
        probability = min(max(probability, MIN_TAIL_PROBABILITY), MAX_TAIL_PROBABILITY)
        transformed = self.intercept + self.slope * NormalDist().inv_cdf(probability)
        offset = math.copysign(abs(transformed) ** (1 / self.power), transformed)
        if self.power < 0:
            offset -= self.self_distance
        return self.self_distance + offset * math.exp(-self.dispersion_decay * dispersion)


class DecisionThresholds(NamedTuple):
    accept_distance: float
    """The largest distance at which a probe can be identified."""
    plausible_distance: float
    """The largest distance at which a probe may still be the nearest person."""
    min_margin: float
    """The second-nearest person must be farther than the nearest by more than this."""


@dataclass(frozen=True)
class ThresholdModel:
    """Derives thresholds from `tails` and `false_name_rate`, unless `fixed_threshold` is set."""

    tails: tuple[ImpostorTailModel, ...] = ()
    """One for each impostor population. The strictest determines the thresholds."""
    false_name_rate: float = 0.0
    fixed_threshold: float | None = None
    parameters: ThresholdParameters = ThresholdParameters()

    def compute_thresholds(self, set_count: int, dispersion: float) -> DecisionThresholds:
        """For a gallery of `set_count` sets. `dispersion` is the sum over both compared sets."""
        parameters = self.parameters
        if self.fixed_threshold is not None:
            return DecisionThresholds(
                self.fixed_threshold,
                self.fixed_threshold * parameters.fixed_plausible_factor,
                self.fixed_threshold * parameters.margin_ratio,
            )
        # The union bound: an impostor can be accepted by any gallery set, at any test.
        probability = self.false_name_rate / (max(1, set_count) * parameters.effective_test_count)
        accept_distance = self._compute_min_quantile(probability, dispersion)
        return DecisionThresholds(
            accept_distance,
            self._compute_min_quantile(probability * parameters.plausible_rate_factor, dispersion),
            parameters.margin_ratio * abs(accept_distance - self.tails[0].self_distance),
        )

    def _compute_min_quantile(self, probability: float, dispersion: float) -> float:
        return min(tail.compute_quantile(probability, dispersion) for tail in self.tails)


def compute_dispersion(samples: Matrix) -> float:
    """Return 1 minus the mean cosine over all pairs of rows. It is 0 for identical samples."""
    mean_direction = SampleSet(samples).directions().mean(axis=0)
    return 1 - float(mean_direction @ mean_direction)
