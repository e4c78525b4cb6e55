"""The checks for features."""

from dataclasses import replace

import numpy as np

from streamrec.api import Box, Face, Features, Matrix
from streamrec.testing.assertions import (
    annotate_errors,
    assert_close,
    assert_repeatable,
    assert_true,
    make_read_only,
)
from streamrec.testing.samples import draw_face, generate_noise_image


def check_feature_rows(features: Features) -> None:
    """Each face gives one row of finite floats, and different faces give different rows."""
    vectors = _extract_and_validate(features, _draw_faces())
    assert_true(np.ptp(vectors, axis=0).any(), "different faces gave the same vector")


def check_degenerate_input(features: Features) -> None:
    """Blank, tiny and truncated faces give vectors of the same length as any other face."""
    face = draw_face()
    degenerate_faces = {
        "a black face": replace(face, image=np.zeros_like(face.image)),
        "a face half outside its image": replace(face, image=face.image[:, :156]),
        "a box that starts outside its image": replace(face, box=Box(-20, -20, 72, 92)),
        "a face of 4×4 pixels": Face(
            generate_noise_image(8, 8), Box(2, 2, 4, 4), np.full((5, 2), 4.0)
        ),
    }
    if not features.needs_landmarks:
        degenerate_faces["no landmarks, as needs_landmarks is false"] = replace(
            face, landmarks=None
        )
    expected_shape = features.extract([face]).shape
    for description, degenerate_face in degenerate_faces.items():
        with annotate_errors(description):
            shape = _extract_and_validate(features, [degenerate_face]).shape
            assert_true(shape == expected_shape, f"the shape is {shape}, not {expected_shape}")


def check_read_only_input(features: Features) -> None:
    features.extract(make_read_only(_draw_faces()))


def check_repeatability(features: Features) -> None:
    assert_repeatable(
        features,
        lambda plugin: plugin.extract([draw_face()]),
        lambda plugin: plugin.extract([draw_face(1)]),
    )


def check_batch_independence(features: Features) -> None:
    """A face's vector does not depend on the other faces in its batch."""
    expected = np.concatenate([features.extract([face]) for face in _draw_faces()])
    assert_close(
        features.extract(_draw_faces()), expected, "faces gave different vectors in a batch"
    )


def _draw_faces() -> list[Face]:
    return [draw_face(variant) for variant in range(3)]


def _extract_and_validate(features: Features, faces: list[Face]) -> Matrix:
    vectors = features.extract(faces)
    assert_true(
        isinstance(vectors, np.ndarray) and vectors.dtype.kind == "f",
        "`extract` must return a float array",
    )
    assert_true(
        vectors.ndim == 2 and len(vectors) == len(faces),
        f"{len(faces)} faces gave the shape {vectors.shape}",
    )
    assert_true(np.isfinite(vectors).all(), "a value is not finite")
    return vectors


CHECKS = {
    "gives_a_row_for_each_face": check_feature_rows,
    "handles_degenerate_input": check_degenerate_input,
    "accepts_read_only_input": check_read_only_input,
    "is_repeatable": check_repeatability,
    "batch_matches_single": check_batch_independence,
}
