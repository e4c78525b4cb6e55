"""The gallery's set models, prepared for search. All cameras of a process share one index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from streamrec.api import Matrix, Scorer, Vector
from streamrec.recognition.thresholds import compute_dispersion
from streamrec.registry import Plugins
from streamrec.store.gallery_records import GallerySnapshot

MAX_CANDIDATE_COUNT = 3


@dataclass(frozen=True)
class Candidate:
    person_id: int
    name: str
    distance: float


class _FittedSet(NamedTuple):
    model: Any
    dispersion: float


class GalleryIndex:
    def __init__(self, plugins: Plugins, gallery: GallerySnapshot = ()) -> None:
        self.sets: GallerySnapshot = ()
        self.names: Mapping[int, str] = {}
        """By person id."""
        self.version = 0
        """It rises with each update."""
        self._plugins = plugins
        self._fitted_sets: dict[str, _FittedSet] = {}
        self._scorer: Scorer[Any] | None = None
        self.update_gallery(gallery)

    def update_gallery(self, gallery: GallerySnapshot) -> None:
        """Replace the gallery. Only sets with a new `cache_key` are fitted."""
        fitted_sets = {
            enrolled.cache_key: self._fitted_sets.get(enrolled.cache_key)
            or self._fit_set(enrolled.samples)
            for enrolled in gallery
        }
        models = [fitted_sets[enrolled.cache_key].model for enrolled in gallery]
        labels = np.unique([enrolled.person_id for enrolled in gallery], return_inverse=True)[1]
        self._scorer = self._plugins.distance.prepare(models, labels) if gallery else None
        self.sets, self._fitted_sets = gallery, fitted_sets
        self.names = {enrolled.person_id: enrolled.name for enrolled in gallery}
        self.version += 1

    def compute_distances(self, vectors: Matrix, *, is_exhaustive: bool = False) -> Vector:
        """Return the distance from the probe `vectors` to each of `sets`.

        Unless `is_exhaustive`, a set that cannot be a candidate may get an infinite one.
        """
        if self._scorer is None:
            return np.empty(0)
        probe_model = self._plugins.set_model.fit(vectors)
        if is_exhaustive:
            return self._scorer.distances(probe_model)
        return self._scorer.nearest(probe_model, MAX_CANDIDATE_COUNT)

    def rank_candidates(self, distances: Vector) -> tuple[Candidate, ...]:
        """Return the nearest people in ascending order, each at the distance of their best set."""
        finite_indices = np.flatnonzero(np.isfinite(distances))
        candidates: dict[int, Candidate] = {}
        for index in finite_indices[np.argsort(distances[finite_indices])]:
            enrolled = self.sets[index]
            candidate = Candidate(enrolled.person_id, enrolled.name, float(distances[index]))
            candidates.setdefault(enrolled.person_id, candidate)
            if len(candidates) == MAX_CANDIDATE_COUNT:
                break
        return tuple(candidates.values())

    def get_dispersion(self, set_index: int) -> float:
        return self._fitted_sets[self.sets[set_index].cache_key].dispersion

    def _fit_set(self, vectors: Matrix) -> _FittedSet:
        return _FittedSet(self._plugins.set_model.fit(vectors), compute_dispersion(vectors))
