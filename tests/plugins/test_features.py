import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.api import Box, Face
from streamrec_plugins.features import sface
from streamrec_plugins.features.alignment import (
    ARCFACE_LANDMARKS,
    align_face,
    estimate_similarity_transform,
)
from streamrec_plugins.features.lbp import Lbp
from streamrec_plugins.features.pixels import Pixels
from tests.support import orl
from tests.support.faces import detect_orl_face


@pytest.fixture(scope="module")
def opencv_sface(tmp_path_factory):
    """OpenCV's recogniser on the published weights, without the unused inputs that it rejects."""
    model = onnx.load(sface.WEIGHTS.fetch())
    del model.graph.input[1:]
    path = tmp_path_factory.mktemp("sface") / "sface.onnx"
    onnx.save(model, path)
    return cv2.FaceRecognizerSF.create(str(path), "")


@pytest.fixture(scope="module")
def rotated_face(neural_plugins):
    """Tinted, so that the channel order affects the result."""
    photo = (orl.load_photo(5, 1) * (0.6, 0.8, 1.0)).astype(np.uint8)
    image = cv2.warpAffine(photo, cv2.getRotationMatrix2D((86, 96), 15, 0.9), (172, 192))
    detections = neural_plugins.detector.detect(image)
    return Face(image, Box(*detections.boxes[0]), detections.landmarks[0])


def align_with_opencv(recogniser, face):
    detection_row = np.array([*face.box, *face.landmarks.ravel(), 1], np.float32)
    return recogniser.alignCrop(face.image, detection_row)


def test_alignment_matches_opencv(opencv_sface, rotated_face):
    expected = align_with_opencv(opencv_sface, rotated_face)
    assert cv2.absdiff(align_face(rotated_face), expected).max() <= 1


def test_sface_matches_opencv(neural_plugins, opencv_sface, rotated_face):
    embedding = opencv_sface.feature(align_with_opencv(opencv_sface, rotated_face))
    expected = embedding / np.linalg.norm(embedding)
    np.testing.assert_allclose(neural_plugins.features.extract([rotated_face]), expected, atol=1e-3)


@given(st.floats(-180, 180), st.floats(0.1, 10), st.floats(-500, 500), st.floats(-500, 500))
def test_similarity_transform_recovers_translation_rotation_and_scale(degrees, scale, x, y):
    expected = cv2.getRotationMatrix2D((x, y), degrees, scale)
    target = ARCFACE_LANDMARKS @ expected[:, :2].T + expected[:, 2]
    actual = estimate_similarity_transform(ARCFACE_LANDMARKS, target)
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("detector_preset", "features_preset"),
    [("neural", "neural"), ("classic", "classic"), ("neural", "classic")],
)
def test_features_are_unit_vectors_that_separate_people(request, detector_preset, features_preset):
    detector = request.getfixturevalue(f"{detector_preset}_plugins").detector
    features = request.getfixturevalue(f"{features_preset}_plugins").features
    faces_by_person = [
        [detect_orl_face(detector, subject_id, number) for number in range(1, 5)]
        for subject_id in orl.SUBJECT_IDS
    ]
    vectors = np.array([features.extract(faces) for faces in faces_by_person])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=2), 1, rtol=1e-5)
    enrolled, probes = vectors[:, :2].mean(axis=1), vectors[:, 2:].mean(axis=1)
    nearest = np.linalg.norm(probes[:, None] - enrolled, axis=2).argmin(axis=1)
    assert nearest.tolist() == list(range(len(orl.SUBJECT_IDS)))
    assert (vectors @ vectors.transpose(0, 2, 1)).min() > features.same_face


def test_lbp_is_invariant_to_mirroring_and_brightness():
    image, box = orl.load_head_image(5, 1), Box(6, 26, 80, 80)
    faces = [Face(variant, box) for variant in (image, image[:, ::-1], image // 2)]
    original, mirrored, darkened = Lbp().extract(faces)
    assert original @ mirrored > 0.999
    assert original @ darkened > 0.97


def test_pixels_are_equalised_grayscale_as_in_the_papers():
    image = orl.load_head_image(5, 1)
    resized = cv2.resize(image[20:100, 6:86, 0], (20, 20), interpolation=cv2.INTER_AREA)
    [vector] = Pixels().extract([Face(image, Box(6, 20, 80, 80))])
    np.testing.assert_allclose(vector, cv2.equalizeHist(resized).ravel() / 255, atol=1e-6)
