"""Accuracy on the ORL faces, with the shipped thresholds at the default `false_name_rate`."""

from functools import cache

import numpy as np
import pytest

from streamrec.config import Config
from streamrec.evaluation.comparison import load_method
from streamrec.evaluation.dataset import LabelledSet, build_matcher
from streamrec.evaluation.extraction import FeatureExtractor
from streamrec.imaging.frame import resize_image
from streamrec.imaging.image_io import encode_jpeg, read_image
from tests.support import orl
from tests.support.synthetic import build_plugins

ENROLLED_PHOTO_NUMBERS = range(1, 6)
PROBE_PHOTO_NUMBERS = range(6, 11)


@cache
def extract_features(preset, photo_numbers, *, is_downscaled=False):
    """Return the samples by subject id. A downscaled face is about 28 pixels wide."""
    extractor = FeatureExtractor(build_plugins(preset=preset))
    samples_by_id = {}
    for subject_id in orl.SUBJECT_IDS:
        photos = [orl.load_photo(subject_id, number) for number in photo_numbers]
        if is_downscaled:
            photos = [read_image(encode_jpeg(resize_image(photo, 62, 69), 60)) for photo in photos]
        samples_by_id[subject_id] = extractor.extract_from_images(photos, is_cropped=False)
    return samples_by_id


def identify_probes(preset, distance_name, enrolled_photo_count, probes):
    """Return the TPIR and all (subject id, wrong id) pairs, over galleries of one and of five."""
    method = load_method(Config(preset=preset), distance_name, is_tuned=True)
    enrolled = extract_features(preset, ENROLLED_PHOTO_NUMBERS)
    ids = list(orl.SUBJECT_IDS)
    is_identified, false_matches = [], []
    for gallery_ids in [ids[:5], ids[4:9], ids[8:], *([subject_id] for subject_id in ids)]:
        gallery = [
            LabelledSet(str(subject_id), enrolled[subject_id][:enrolled_photo_count])
            for subject_id in gallery_ids
        ]
        matcher = build_matcher(method.plugins, gallery, method.threshold_model)
        for subject_id, samples in probes.items():
            lengths = range(3, len(samples) + 1)
            matches = (matcher.match_samples(samples[:length]) for length in lengths)
            accepted_ids = {int(match.accepted.name) for match in matches if match.accepted}
            false_matches += [(subject_id, wrong_id) for wrong_id in accepted_ids - {subject_id}]
            if subject_id in gallery_ids:
                is_identified.append(subject_id in accepted_ids)
    return np.mean(is_identified), false_matches


@pytest.mark.parametrize(
    ("preset", "distance_name", "enrolled_photo_count", "is_downscaled", "min_tpir"),
    [
        ("neural", "pronn", 5, False, 1.0),
        ("neural", "ahisd", 5, False, 1.0),
        ("neural", "mmd", 5, False, 1.0),
        ("neural", "pronn", 1, False, 1.0),
        ("neural", "pronn", 5, True, 0.9),
        ("classic", "pronn", 5, False, 0.8),
    ],
)
def test_enrolled_people_are_identified_without_false_matches(
    preset, distance_name, enrolled_photo_count, is_downscaled, min_tpir
):
    probes = extract_features(preset, PROBE_PHOTO_NUMBERS, is_downscaled=is_downscaled)
    tpir, false_matches = identify_probes(preset, distance_name, enrolled_photo_count, probes)
    assert false_matches == []
    assert tpir >= min_tpir


def test_two_outlier_samples_do_not_change_the_identity():
    clean = extract_features("neural", PROBE_PHOTO_NUMBERS, is_downscaled=False)
    contaminated = {
        subject_id: np.vstack([clean[subject_id][:3], clean[other_id][:2], clean[subject_id][3:]])
        for subject_id, other_id in zip(orl.SUBJECT_IDS, np.roll(orl.SUBJECT_IDS, 1), strict=True)
    }
    assert identify_probes("neural", "pronn", 5, contaminated) == (1.0, [])
