import cv2
import numpy as np
import pytest

from streamrec.demo import orl
from streamrec.detection.photos import crop_photo_faces
from streamrec.errors import StreamrecError


@pytest.fixture(params=["neural", "classic"])
def plugins(request):
    return request.getfixturevalue(f"{request.param}_plugins")


@pytest.mark.parametrize("scale", [1, 4, 14])
def test_detects_close_up_that_fills_image(plugins, scale):
    image = cv2.resize(
        orl.load_head_image(5, 1), None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC
    )
    close_up_face = crop_photo_faces(plugins.detector, image)[0]
    [reference_face] = crop_photo_faces(plugins.detector, orl.load_photo(5, 1))
    vector, reference_vector = plugins.features.extract([close_up_face, reference_face])
    assert vector @ reference_vector > 0.85


def test_detects_small_and_large_faces_largest_first(neural_plugins):
    image = np.full((1500, 2000, 3), 90, np.uint8)
    image[100:212, 100:192] = orl.load_head_image(6, 1)
    image[300:1420, 900:1820] = cv2.resize(orl.load_head_image(5, 1), (920, 1120))
    large_face, small_face = crop_photo_faces(neural_plugins.detector, image)
    assert small_face.box.width < 100 < large_face.box.width


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 5000, 3), (600, 800, 3)])
def test_detects_no_face_in_uniform_image(plugins, shape):
    assert crop_photo_faces(plugins.detector, np.full(shape, 128, np.uint8)) == []


def test_rejects_photo_over_face_count_limit(neural_plugins):
    crowd = np.tile(cv2.resize(orl.load_photo(5, 1), (64, 72)), (15, 15, 1))
    with pytest.raises(StreamrecError, match="more than 200 faces"):
        crop_photo_faces(neural_plugins.detector, crowd)
