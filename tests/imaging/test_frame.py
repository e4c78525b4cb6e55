import numpy as np

from streamrec.imaging.frame import ImageFrame
from streamrec.imaging.geometry import Rect


def test_a_crop_is_black_outside_the_frame():
    frame = ImageFrame(np.full((40, 60, 3), 200, np.uint8))
    crop = frame.crop_image(Rect(-20, 20, 20, 60), 0.5)
    assert crop.shape == (20, 20, 3)
    assert (crop[:10, 10:] == 200).all()
    assert crop.sum() == 200 * 3 * 100
    assert not frame.crop_image(Rect(100, 100, 120, 120)).any()
