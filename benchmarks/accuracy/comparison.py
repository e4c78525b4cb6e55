"""Compares the methods by their TPIR at an FPIR of 1%."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.accuracy.corpus import Corpus, degrade_image, drop_missing_faces
from benchmarks.accuracy.methods import Method, Probe
from streamrec.api import Matrix, Vector
from streamrec.evaluation.dataset import LabelledSet
from streamrec.evaluation.metrics import find_threshold_at_fpir

FPIR = 0.01
SPLIT_COUNT = 8
PHOTOS_PER_PROBE = 5
PROBES_PER_PERSON = 4
GALLERY_SIZE = 158
HEADINGS = ("Method", "1 photo enrolled", "5 photos", "5 photos, contaminated", "Varied poses")


@dataclass(frozen=True, eq=False)
class Split:
    gallery: list[LabelledSet]
    genuine_probes: list[Probe]
    impostor_probes: list[Probe]
    """The threshold is fitted on these."""


def measure_rows(corpus: Corpus, methods: Mapping[str, Method]) -> Iterator[list[str]]:
    seeds = range(SPLIT_COUNT)
    lfw_columns = zip(*(_make_lfw_splits(corpus, seed) for seed in seeds), strict=True)
    columns = [*lfw_columns, [_make_pose_split(corpus, seed) for seed in seeds]]
    for name, method in methods.items():
        yield [name, *(_measure_tpir(method, splits) for splits in columns)]


def _measure_tpir(method: Method, splits: Sequence[Split]) -> str:
    """Return the TPIR with its 95% confidence interval over people, as a table cell."""
    runs = [(split, method(split.gallery)) for split in splits]
    impostor_distances = [
        predict(probe).distance for split, predict in runs for probe in split.impostor_probes
    ]
    threshold = find_threshold_at_fpir(impostor_distances, FPIR)
    outcomes_by_label: dict[str, list[bool]] = {}
    for split, predict in runs:
        for probe in split.genuine_probes:
            distance, get_label = predict(probe)
            is_correct = distance <= threshold and get_label(threshold) == probe.label
            outcomes_by_label.setdefault(probe.label, []).append(is_correct)
    tpirs = np.array([np.mean(outcomes) for outcomes in outcomes_by_label.values()])
    margin_of_error = 1.96 * tpirs.std(ddof=1) / np.sqrt(len(tpirs))
    return f"{tpirs.mean():.1%} ± {100 * margin_of_error:.1f}"


def _make_lfw_splits(corpus: Corpus, seed: int) -> tuple[Split, Split, Split]:
    """Return the splits of the first three columns.

    People with 10 photos or more give genuine probes, and those with 5 to 9 give impostor probes.
    """
    rng = np.random.default_rng(seed)
    degraded, areas = corpus.load_lfw(degrade_image), corpus.load_lfw_face_areas(degrade_image)
    gallery, genuine_probes, impostor_probes = [], [], []
    for label, samples in corpus.load_lfw().items():
        order = rng.permutation(len(samples))
        if len(samples) >= 2 * PHOTOS_PER_PROBE:
            enrolled_rows, probe_rows = order[:5], order[5:]
            gallery.append(LabelledSet(label, drop_missing_faces(samples[enrolled_rows])))
            genuine_probes += _draw_probes(
                label, degraded[label][probe_rows], areas[label][probe_rows], rng
            )
        elif len(samples) >= PHOTOS_PER_PROBE:
            impostor_probes += _draw_probes(label, degraded[label], areas[label], rng)
        elif len(gallery) < GALLERY_SIZE:
            gallery.append(LabelledSet(label, drop_missing_faces(samples[order])))

    def add_outliers(probe: Probe) -> Probe:
        others = [other for other in genuine_probes if other.label != probe.label]
        other = others[rng.integers(len(others))]
        samples = np.vstack([probe.samples, other.samples[:2]])
        return Probe(probe.label, samples, np.r_[probe.face_areas, other.face_areas[:2]])

    one_photo_gallery = [LabelledSet(enrolled.label, enrolled.samples[:1]) for enrolled in gallery]
    return (
        Split(one_photo_gallery, genuine_probes, impostor_probes),
        Split(gallery, genuine_probes, impostor_probes),
        Split(gallery, [*map(add_outliers, genuine_probes)], [*map(add_outliers, impostor_probes)]),
    )


def _draw_probes(
    label: str, samples: Matrix, face_areas: Vector, rng: np.random.Generator
) -> list[Probe]:
    detected_rows = np.flatnonzero(face_areas)
    draws = (rng.permutation(detected_rows)[:PHOTOS_PER_PROBE] for _ in range(PROBES_PER_PERSON))
    return [
        Probe(label, samples[rows], face_areas[rows])
        for rows in draws
        if len(rows) == PHOTOS_PER_PROBE
    ]


def _make_pose_split(corpus: Corpus, seed: int) -> Split:
    """Enrol ten people in 16 poses. A probe is 3 adjacent poses of the other series."""
    rng = np.random.default_rng(seed)
    clean, degraded = corpus.load_pointing(1), corpus.load_pointing(2, degrade_image)
    poses = corpus.load_pointing_poses()
    pose_distances = np.square(poses[:, None] - poses).sum(axis=2)
    adjacent_poses = pose_distances.argsort(kind="stable")[seed % 4 :: 4, :3]
    enrolled_labels = np.roll(sorted(clean), -4 * seed)[:10].tolist()
    gallery = [
        LabelledSet(label, rng.permutation(drop_missing_faces(clean[label]))[:16])
        for label in enrolled_labels
    ]
    probes = [
        Probe(label, samples, np.ones(len(samples)))
        for label, all_samples in degraded.items()
        for rows in adjacent_poses
        if len(samples := drop_missing_faces(all_samples[rows]))
    ]
    return Split(
        gallery,
        [probe for probe in probes if probe.label in enrolled_labels],
        [probe for probe in probes if probe.label not in enrolled_labels],
    )
