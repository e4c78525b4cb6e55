"""The checks for detectors."""

import numpy as np

from streamrec.api import Box, Detections, Detector, Image
from streamrec.testing.assertions import (
    annotate_errors,
    assert_close,
    assert_repeatable,
    assert_true,
    flatten_numbers,
    make_read_only,
)
from streamrec.testing.samples import draw_face, generate_noise_image


def check_detections(detector: Detector) -> None:
    _detect_and_validate(detector, draw_face().image)


def check_pixel_coordinates(detector: Detector) -> None:
    """If the drawn face is detected, the highest-scoring box and its landmarks lie on it."""
    face = draw_face()
    detections = detector.detect(face.image)
    if not len(detections):
        return  # a correct detector may reject a drawing
    best_index = detections.scores.argmax()
    box = Box(*detections.boxes[best_index].tolist())
    tolerance_pixels = face.box.width / 3
    is_centred = np.allclose(box.centre, face.box.centre, atol=tolerance_pixels)
    assert_true(
        is_centred and box.width < 2 * face.box.width, f"the face is at {face.box}, not {box}"
    )
    if detections.landmarks is not None and face.landmarks is not None:
        assert_true(
            np.allclose(detections.landmarks[best_index], face.landmarks, atol=tolerance_pixels),
            "landmarks must be eyes, nose and mouth corners as x and y, the image's left first",
        )


def check_degenerate_input(detector: Detector) -> None:
    images = {
        "a black image": np.zeros((64, 64, 3), np.uint8),
        "an image of 1×1 pixels": generate_noise_image(1, 1),
        "an image of 301×3 pixels": generate_noise_image(3, 301),
        "an image of 131×97 pixels": generate_noise_image(97, 131),
        "a non-contiguous view of a larger image": draw_face().image[10:140, 100:220],
    }
    for description, image in images.items():
        with annotate_errors(description):
            _detect_and_validate(detector, image)


def check_read_only_input(detector: Detector) -> None:
    detector.detect(make_read_only(draw_face().image))


def check_repeatability(detector: Detector) -> None:
    assert_repeatable(
        detector,
        lambda plugin: plugin.detect(draw_face().image),
        lambda plugin: plugin.detect(draw_face(1).image[:, ::-1].copy()),
    )


def check_batch_independence(detector: Detector) -> None:
    """An image's detections do not depend on the other images in its batch."""
    images = [draw_face().image, np.zeros_like(draw_face().image), draw_face(1).image]
    for batched, image in zip(detector.detect_each(images), images, strict=True):
        expected = detector.detect(image)
        assert_close(
            flatten_numbers(batched),
            flatten_numbers(expected),
            "`detect_each` differs from `detect`",
        )


def _detect_and_validate(detector: Detector, image: Image) -> None:
    detections = detector.detect(image)
    assert_true(
        isinstance(detections, Detections),
        f"`detect` returned {type(detections).__name__}, not Detections",
    )
    scores = detections.scores
    assert_true(((scores >= 0) & (scores <= 1)).all(), "a score lies outside 0 to 1")
    assert_true((detections.boxes[:, 2:] > 0).all(), "a box's width or height is not positive")
    if detector.gives_landmarks and len(detections):
        assert_true(
            detections.landmarks is not None, "gives_landmarks is true, but landmarks is None"
        )


CHECKS = {
    "gives_valid_detections": check_detections,
    "uses_the_pictures_pixels": check_pixel_coordinates,
    "handles_degenerate_input": check_degenerate_input,
    "accepts_read_only_input": check_read_only_input,
    "is_repeatable": check_repeatability,
    "batch_matches_single": check_batch_independence,
}
