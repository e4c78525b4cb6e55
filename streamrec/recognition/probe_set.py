"""A track's rolling set of good and varied samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamrec.api import Face, Matrix, SampleSet, Vector


@dataclass(frozen=True)
class ProbeParameters:
    min_sample_count: int = 3
    """This many are kept even if they are poor or duplicates, as a still face gives no others."""
    max_sample_count: int = 12
    min_quality_ratio: float = 0.5
    """A sample below this fraction of the best quality score is evicted."""
    half_life_seconds: float = 30.0
    """Of a sample's value, when one must be evicted."""


@dataclass(frozen=True, eq=False)
class Sample:
    face: Face
    vector: Vector
    quality_score: float
    stream_time: float
    follows_discontinuity: bool = False
    """The face has changed abruptly, or has been missed, since the previous sample."""
    is_best_so_far: bool = False
    """It is clearly larger or better than the track's earlier samples."""


@dataclass(frozen=True, eq=False)
class ProbeSet:
    """It is immutable: each change returns a new set."""

    parameters: ProbeParameters
    duplicate_cosine: float
    """Two samples with a higher cosine show nearly the same image."""
    samples: tuple[Sample, ...] = ()
    """The oldest first."""
    outliers: tuple[Sample, ...] = ()
    """The latest samples, while they do not resemble `samples`."""

    @property
    def best_quality_score(self) -> float:
        return max((sample.quality_score for sample in self.samples), default=0.0)

    @property
    def has_min_samples(self) -> bool:
        return len(self.samples) >= self.parameters.min_sample_count

    @property
    def is_complete(self) -> bool:
        return self.has_min_samples and not self.outliers

    def add_samples(self, new_samples: Iterable[Sample]) -> Self:
        """The outliers are discarded."""
        samples = list(self.samples)
        for sample in new_samples:
            samples.append(sample)
            while (index := self._select_eviction(samples)) is not None:
                del samples[index]
        return replace(self, samples=tuple(samples), outliers=())

    def compute_similarity(self, vector: Vector) -> float:
        """Return the cosine with the nearest sample, or with their mean if that is higher."""
        directions = SampleSet(stack_vectors(self.samples)).directions()
        mean, query = SampleSet(np.stack([directions.mean(axis=0), vector])).directions()
        return float(max((directions @ query).max(), mean @ query))

    def _select_eviction(self, samples: Sequence[Sample]) -> int | None:
        """Evict a poor sample first, then a duplicate, then the least valuable of too many."""
        parameters = self.parameters
        if len(samples) <= parameters.min_sample_count:
            return None
        scores = np.array([sample.quality_score for sample in samples])
        if scores.min() < parameters.min_quality_ratio * scores.max():
            return int(scores.argmin())
        ages = samples[-1].stream_time - np.array([sample.stream_time for sample in samples])
        values = scores * 0.5 ** (ages / parameters.half_life_seconds)
        directions = SampleSet(stack_vectors(samples)).directions()
        nearest_cosines = (directions @ directions.T - 2 * np.eye(len(samples))).max(axis=1)
        if (is_duplicate := nearest_cosines > self.duplicate_cosine).any():
            return int(np.where(is_duplicate, values, np.inf).argmin())
        if len(samples) > parameters.max_sample_count:
            return int((values * np.sqrt(1 - nearest_cosines)).argmin())
        return None


def stack_vectors(samples: Iterable[Sample]) -> Matrix:
    """Return shape (sample count, dimensions)."""
    return np.stack([sample.vector for sample in samples])
