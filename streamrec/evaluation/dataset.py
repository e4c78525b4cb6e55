"""Labelled sets of feature vectors: the input of evaluation and calibration."""

from collections.abc import Iterable
from dataclasses import dataclass

from streamrec.api import Matrix, Vector
from streamrec.recognition.gallery_index import GalleryIndex
from streamrec.recognition.matcher import Matcher
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.registry import Plugins
from streamrec.store.gallery_records import EnrolledSet


@dataclass(frozen=True, eq=False)
class LabelledSet:
    label: str
    samples: Matrix
    """(samples, dimensions)."""
    stream_times: Vector | None = None
    """(samples,): for a video, the time of each sample in seconds."""
    is_ungrouped: bool = False
    """The samples are independent photos, which each fold partitions into sets at random."""


@dataclass(frozen=True, eq=False)
class Dataset:
    sets: tuple[LabelledSet, ...]
    false_detections: Matrix | None = None
    """(samples, dimensions): features of non-faces, for contaminating sets."""


def group_by_label(sets: Iterable[LabelledSet]) -> dict[str, list[LabelledSet]]:
    sets_by_label: dict[str, list[LabelledSet]] = {}
    for labelled_set in sets:
        sets_by_label.setdefault(labelled_set.label, []).append(labelled_set)
    return sets_by_label


def build_gallery_index(plugins: Plugins, gallery: Iterable[LabelledSet]) -> GalleryIndex:
    """Enrol `gallery` in order, with labels as names."""
    person_ids: dict[str, int] = {}
    snapshot = []
    for index, enrolled in enumerate(gallery):
        person_id = person_ids.setdefault(enrolled.label, len(person_ids))
        snapshot.append(EnrolledSet(str(index), person_id, enrolled.label, enrolled.samples))
    return GalleryIndex(plugins, tuple(snapshot))


def build_matcher(
    plugins: Plugins, gallery: Iterable[LabelledSet], threshold_model: ThresholdModel | None = None
) -> Matcher:
    """The default threshold is 0."""
    threshold_model = threshold_model or ThresholdModel(fixed_threshold=0.0)
    return Matcher(build_gallery_index(plugins, gallery), threshold_model, plugins.features)
