"""ORL photos as the face crops that a features plugin receives."""

from streamrec.demo import orl
from streamrec.detection.photos import crop_photo_faces


def detect_orl_face(detector, orl_person_id, photo_number):
    return crop_photo_faces(detector, orl.load_photo(orl_person_id, photo_number))[0]
