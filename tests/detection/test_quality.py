import dataclasses

import cv2
import numpy as np
import pytest

from streamrec.detection.photos import crop_photo_faces
from streamrec.detection.quality import assess_quality
from tests.support import orl

NOSE_OFFSET = np.array([[0, 0], [0, 0], [40, 0], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("get_changes", "expected_reason"),
    [
        (lambda face: {}, None),
        (lambda face: {"box": face.box._replace(width=12)}, "too small"),
        (lambda face: {"score": 0.6}, "not clearly a face"),
        (lambda face: {"landmarks": face.landmarks + NOSE_OFFSET}, "turned too far away"),
        (lambda face: {"image": cv2.GaussianBlur(face.image, (0, 0), 12)}, "too blurred"),
    ],
)
def test_rejection_reasons(neural_plugins, get_changes, expected_reason):
    face = crop_photo_faces(neural_plugins.detector, orl.load_photo(5, 1))[0]
    changed = dataclasses.replace(face, **get_changes(face))
    assert assess_quality(changed, neural_plugins.features).rejection_reason == expected_reason
