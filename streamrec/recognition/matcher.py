"""Applies thresholds to a probe's distances from the gallery index."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from streamrec.api import Features, Matrix, SampleSet, Vector
from streamrec.recognition.gallery_index import Candidate, GalleryIndex
from streamrec.recognition.thresholds import ThresholdModel, compute_dispersion


@dataclass(frozen=True)
class MatchParameters:
    min_agreeing_sample_count: int = 3
    min_support_ratio: float = 0.5
    """A sample supports a match from this fraction of the best cosine with the enrolled set."""


DEFAULT_MATCH_PARAMETERS = MatchParameters()


class MatchLevel(IntEnum):
    """How well a probe matches its nearest person. Each level implies the lower ones."""

    NONE = 0
    PLAUSIBLE = 1
    """Too near to report `unknown`, or to retract a name."""
    WITHIN_THRESHOLD = 2
    ACCEPTED = 3
    """It also has the margin over the next person, and enough agreeing samples."""


@dataclass(frozen=True)
class Match:
    candidates: tuple[Candidate, ...]
    """The nearest first."""
    threshold: float
    sample_count: int
    """Of the samples that agree with each other and, within the threshold, with the person."""
    level: MatchLevel

    @property
    def accepted(self) -> Candidate | None:
        return self.candidates[0] if self.level is MatchLevel.ACCEPTED else None

    @property
    def distance(self) -> float:
        """To the nearest person. It is infinite for an empty gallery."""
        return self.candidates[0].distance if self.candidates else math.inf

    def get_level(self, person_id: int) -> MatchLevel:
        """Return `level` if this person is the nearest, and otherwise NONE."""
        is_nearest = self.candidates and self.candidates[0].person_id == person_id
        return self.level if is_nearest else MatchLevel.NONE


@dataclass(frozen=True)
class Matcher:
    """It is stateless, so matchers with different thresholds can share an index."""

    index: GalleryIndex
    threshold_model: ThresholdModel
    features: Features
    parameters: MatchParameters = DEFAULT_MATCH_PARAMETERS

    def match_samples(self, vectors: Matrix) -> Match:
        """`vectors` has shape (sample count, dimensions)."""
        return self.evaluate_distances(vectors, self.index.compute_distances(vectors))

    def evaluate_distances(self, vectors: Matrix, distances: Vector) -> Match:
        """`distances` has one entry for each set of the index."""
        sample_count = int(SampleSet(vectors).agreeing(self.features.same_face).sum())
        candidates = self.index.rank_candidates(distances)
        if not candidates:
            return Match((), 0.0, sample_count, MatchLevel.NONE)
        set_index, distance = int(np.nanargmin(distances)), candidates[0].distance
        dispersion = compute_dispersion(vectors) + self.index.get_dispersion(set_index)
        thresholds = self.threshold_model.compute_thresholds(len(self.index.sets), dispersion)
        if distance <= thresholds.accept_distance:
            enrolled_vectors = self.index.sets[set_index].samples
            sample_count = min(sample_count, self._count_support(vectors, enrolled_vectors))
            margin = candidates[1].distance - distance if len(candidates) > 1 else math.inf
            is_accepted = (
                margin > thresholds.min_margin
                and sample_count >= self.parameters.min_agreeing_sample_count
            )
            level = MatchLevel.ACCEPTED if is_accepted else MatchLevel.WITHIN_THRESHOLD
        elif distance <= thresholds.plausible_distance:
            level = MatchLevel.PLAUSIBLE
        else:
            level = MatchLevel.NONE
        return Match(candidates, thresholds.accept_distance, sample_count, level)

    def _count_support(self, vectors: Matrix, enrolled_vectors: Matrix) -> int:
        """Without this count, two samples of an enrolled person could name an impostor's track."""
        similarities = SampleSet(vectors).directions() @ enrolled_vectors.mean(axis=0)
        best = similarities.max()
        min_similarity = best - (1 - self.parameters.min_support_ratio) * abs(best)
        return int((similarities >= min_similarity).sum())
