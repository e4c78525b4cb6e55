"""The checks for distances. Their sets are fitted by the distance's default set model."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from streamrec.api import Distance, Labels, Matrix, Vector
from streamrec.registry import PluginSpec, build_plugin, load_class_of_kind
from streamrec.testing.assertions import (
    annotate_errors,
    assert_close,
    assert_repeatable,
    assert_true,
    make_read_only,
)
from streamrec.testing.samples import generate_degenerate_sets, generate_sample_set

type AnyDistance = Distance[Any]

GALLERY_LABELS = 0, 1, 2, 0, 3, 4, 1, 5
"""The person of each gallery set. Two people have two sets each, at non-adjacent indices."""
IMPOSTOR_LABEL = len(GALLERY_LABELS)


def check_default_set_model(distance: AnyDistance) -> None:
    """`default_set_model` is installed, and produces the type that the distance accepts."""
    model_type = load_class_of_kind("set_model", distance.default_set_model).produces
    assert_true(
        issubclass(model_type, distance.accepts),
        f"default_set_model produces {model_type.__name__}, not {distance.accepts.__name__}",
    )


def check_ranking(distance: AnyDistance) -> None:
    """Among well-separated sets, a set of the probe's person is nearest."""
    gallery, labels = _build_gallery(distance)
    scorer = distance.prepare(gallery, labels)
    for label in set(GALLERY_LABELS):
        distances = _validate_distances(scorer.distances(_build_probe(distance, label)), gallery)
        assert_true(labels[distances.argmin()] == label, "another person's set is nearest")


def check_degenerate_input(distance: AnyDistance) -> None:
    gallery, labels = _build_gallery(distance, [0, 1, 2, 0])
    scorer = distance.prepare(gallery, labels)
    degenerate_sets = generate_degenerate_sets()
    models = _fit_sets(distance, degenerate_sets.values())
    for description, model in zip(degenerate_sets, models, strict=True):
        with annotate_errors(f"{description} as the probe"):
            _validate_distances(scorer.distances(model), gallery)
        with annotate_errors(f"{description} in the gallery"):
            _compute_distances(distance, [model, *gallery[1:]], labels, _build_probe(distance))
        with annotate_errors(f"{description} as the probe and as every gallery set"):
            _compute_distances(distance, [model, model], np.arange(2), model)


def check_small_galleries(distance: AnyDistance) -> None:
    for labels in [0], [0, 0], [0, 1]:
        with annotate_errors(f"a gallery with the labels {labels}"):
            _compute_distances(distance, *_build_gallery(distance, labels), _build_probe(distance))


def check_read_only_input(distance: AnyDistance) -> None:
    """The core caches the fitted sets, and passes them again when the gallery changes."""
    gallery, labels = make_read_only(_build_gallery(distance))
    distance.prepare(gallery, labels).distances(make_read_only(_build_probe(distance)))


def check_repeatability(distance: AnyDistance) -> None:
    """Neither scoring another probe nor preparing the gallery again changes a result."""
    assert_repeatable(
        distance,
        lambda plugin: _compute_distances(plugin, *_build_gallery(plugin), _build_probe(plugin)),
        lambda plugin: _compute_distances(
            plugin, *_build_gallery(plugin, [0, 1]), _build_probe(plugin, 1)
        ),
    )
    scorer = distance.prepare(*_build_gallery(distance))
    expected = scorer.distances(_build_probe(distance)).copy()
    scorer.distances(_build_probe(distance, 1))
    assert_close(
        scorer.distances(_build_probe(distance)),
        expected,
        "scoring one probe changed the distances of the next",
    )


def check_order_independence(distance: AnyDistance) -> None:
    gallery, labels = _build_gallery(distance)
    order = np.random.default_rng(0).permutation(len(gallery))
    probe = _build_probe(distance)
    assert_close(
        _compute_distances(distance, [gallery[index] for index in order], labels[order], probe),
        _compute_distances(distance, gallery, labels, probe)[order],
        "shuffling the gallery changed the distances",
    )


def check_batch_independence(distance: AnyDistance) -> None:
    """The distance to a set does not depend on the other sets, unless `learns_from_gallery`."""
    if distance.learns_from_gallery:
        return
    gallery, labels = _build_gallery(distance)
    probe = _build_probe(distance)
    assert_close(
        _compute_distances(distance, gallery, labels, probe),
        [_compute_distances(distance, [model], np.arange(1), probe)[0] for model in gallery],
        "a distance depends on the other sets. If that is intended, set learns_from_gallery = True",
    )


def check_nearest_search(distance: AnyDistance) -> None:
    """`nearest` agrees with `distances`, for an enrolled person and for an impostor."""
    gallery, labels = _build_gallery(distance)
    scorer = distance.prepare(gallery, labels)
    for label in (0, IMPOSTOR_LABEL):
        probe = _build_probe(distance, label)
        exhaustive = _compute_min_by_label(scorer.distances(probe), labels)
        for person_count in (1, 3, len(GALLERY_LABELS)):
            pruned = _compute_min_by_label(scorer.nearest(probe, person_count), labels)
            nearest_indices = exhaustive.argsort()[:person_count]
            expected = exhaustive[nearest_indices]
            message = f"`nearest` with people={person_count} differs from `distances`"
            assert_close(pruned[nearest_indices], expected, message)
            assert_close(np.sort(pruned)[:person_count], expected, message)


def _compute_min_by_label(distances: Vector, labels: Labels) -> Vector:
    return np.array([distances[labels == label].min() for label in np.unique(labels)])


def _fit_sets(distance: AnyDistance, sample_sets: Iterable[Matrix]) -> list[Any]:
    set_model = _build_set_model(distance.default_set_model)
    return [set_model.fit(samples) for samples in sample_sets]


@cache
def _build_set_model(name: str) -> Any:
    return build_plugin("set_model", PluginSpec(name))


def _build_gallery(
    distance: AnyDistance, labels: Sequence[int] = GALLERY_LABELS
) -> tuple[list[Any], Labels]:
    sample_sets = (
        generate_sample_set(label, seed, sample_count=10 + seed)
        for seed, label in enumerate(labels, start=1)
    )
    return _fit_sets(distance, sample_sets), np.array(labels)


def _build_probe(distance: AnyDistance, label: int = 0) -> Any:
    return _fit_sets(distance, [generate_sample_set(label)])[0]


def _compute_distances(
    distance: AnyDistance, gallery: list[Any], labels: Labels, probe: Any
) -> Vector:
    return _validate_distances(distance.prepare(gallery, labels).distances(probe), gallery)


def _validate_distances(distances: Vector, gallery: list[Any]) -> Vector:
    assert_true(
        isinstance(distances, np.ndarray) and distances.shape == (len(gallery),),
        "`distances` must return an array with one value for each gallery set",
    )
    assert_true(np.isfinite(distances).all(), "a distance is not finite")
    return distances


CHECKS = {
    "fits_its_set_model": check_default_set_model,
    "ranks_the_right_person_first": check_ranking,
    "handles_degenerate_input": check_degenerate_input,
    "handles_small_galleries": check_small_galleries,
    "accepts_read_only_input": check_read_only_input,
    "is_repeatable": check_repeatability,
    "ignores_the_gallerys_order": check_order_independence,
    "batch_matches_single": check_batch_independence,
    "nearest_matches_full_search": check_nearest_search,
}
