"""Helpers for gallery tests: random samples that need no plugin, and photos to enrol from."""

import cv2
import numpy as np

from streamrec.api import Box
from streamrec.demo import orl
from streamrec.detection.photos import crop_photo_faces
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.store.gallery_records import Crop, NewSample, NewSet

FINGERPRINT = "synthetic"


def make_random_set(seed, sample_count=1, kind="photos"):
    """The crops and vectors are random bytes, so that a test can search files for them."""
    rng = np.random.default_rng(seed)

    def make_sample(index):
        crop = Crop(rng.bytes(rng.integers(200, 6000)), Box(1, 2, 3, 4), None, 0.9, "any")
        return NewSample(crop, rng.normal(size=16).astype("f4"), f"source {seed}.{index}")

    return NewSet(kind, tuple(map(make_sample, range(sample_count))))


def add_person(gallery, name, *sets):
    return gallery.add_samples(name, sets or [make_random_set(0)], FINGERPRINT)


def save_image(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image)
    return path


def concatenate_photos(*photo_keys):
    """Join ORL photos horizontally. Each key is a (subject id, photo number) pair."""
    return np.hstack([orl.load_photo(*key) for key in photo_keys])


def compute_cosine_similarities(gallery, plugins, name, orl_person_id):
    """Compare each sample that is enrolled under `name` with photo 10 of an ORL subject."""
    faces = crop_photo_faces(plugins.detector, orl.load_photo(orl_person_id, 10))
    [reference_vector] = plugins.features.extract(faces)
    sets = load_snapshot(gallery, plugins, gallery.get_person_by_name(name).id)
    return np.vstack([enrolled_set.samples for enrolled_set in sets]) @ reference_vector


def read_directory_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())
