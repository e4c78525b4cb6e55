import cv2
import numpy as np
import pytest

from streamrec.api import Box
from streamrec_plugins.detectors import yunet
from tests.support import SyntheticPerson, orl, render_frames


def render_scene(*people, size=(640, 360)):
    return next(render_frames(people, size=size))


@pytest.fixture(params=["neural_plugins", "classic_plugins"])
def detector(request):
    return request.getfixturevalue(request.param).detector


def test_every_portrait_has_one_confident_detection(detector):
    for subject_id in orl.SUBJECT_IDS:
        assert (detector.detect(orl.load_photo(subject_id, 1)).scores > 0.8).sum() == 1, subject_id


def test_empty_scene_has_no_detections(detector):
    assert len(detector.detect(render_scene())) == 0


def test_faces_are_located_in_an_image_with_odd_dimensions(detector):
    size = 611, 333
    people = [
        SyntheticPerson(5, start=(0.2, 0.3), head_width=50),
        SyntheticPerson(6, start=(0.88, 0.7), head_width=100),
    ]
    detections = detector.detect(render_scene(*people, size=size))
    boxes = sorted(Box(*box) for box in detections.boxes[detections.scores > 0.8])
    assert len(boxes) == 2
    for box, person in zip(boxes, people, strict=True):
        expected_centre = person.get_head_box(0, 4, size).centre
        assert box.centre == pytest.approx(expected_centre, abs=person.head_width / 5)


def test_face_of_the_declared_minimum_size_is_detected(detector):
    head_width = round(detector.smallest_face * 1.2)
    assert len(detector.detect(render_scene(SyntheticPerson(5, head_width=head_width)))) == 1


def test_yunet_matches_opencv_on_the_published_model(neural_plugins):
    size = 640, 384
    image = render_scene(
        SyntheticPerson(5, start=(0.2, 0.3), head_width=30),
        SyntheticPerson(6, start=(0.7, 0.5)),
        size=size,
    )
    reference = cv2.FaceDetectorYN.create(str(yunet.WEIGHTS.fetch()), "", size, 0.5, 0.3)
    expected = reference.detect(image)[1]
    actual = neural_plugins.detector.detect(image)
    np.testing.assert_allclose(actual.boxes, expected[:, :4], atol=0.05)
    np.testing.assert_allclose(actual.landmarks.reshape(-1, 10), expected[:, 4:14], atol=0.05)
    np.testing.assert_allclose(actual.scores, expected[:, 14], atol=1e-3)


def test_yunet_discards_faces_below_min_score():
    assert len(yunet.YuNet(min_score=0.999).detect(orl.load_photo(5, 1))) == 0
