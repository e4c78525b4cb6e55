import numpy as np
import pytest

from streamrec.errors import StreamrecError
from streamrec.evaluation.extraction import FeatureExtractor
from streamrec.evaluation.npz_file import NpzFile
from tests.support.synthetic import build_plugins

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 24, 20), np.uint8)
LABELS = [1, 1, 1, 2, 2, 2]


@pytest.fixture
def read_sets(tmp_path):
    def read_sets(**arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        extractor = FeatureExtractor(build_plugins(preset="paper"))
        return NpzFile(tmp_path / "data.npz").read_dataset(extractor).sets

    return read_sets


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (IMAGES / 255, LABELS),
        (IMAGES.astype(float), np.array(LABELS)[:, None]),
        (IMAGES[..., None].repeat(3, axis=3), ["1", "1", "1", "2", "2", "2"]),
        (IMAGES.reshape(2, 3, 24, 20), [1, 2]),
    ],
)
def test_all_image_layouts_give_the_same_sets(read_sets, images, labels):
    expected_sets = read_sets(images=IMAGES, labels=LABELS)
    actual_sets = read_sets(images=images, labels=labels)
    assert [actual.label for actual in actual_sets] == ["1", "2"]
    for actual, expected in zip(actual_sets, expected_sets, strict=True):
        np.testing.assert_array_equal(actual.samples, expected.samples)


def test_rows_are_ungrouped_without_a_sets_array(read_sets):
    sets = read_sets(features=np.eye(6), labels=LABELS)
    assert [actual.is_ungrouped for actual in sets] == [True, True]
    sets = read_sets(features=np.eye(6), labels=LABELS, sets=[0, 0, 1, 0, 1, 1])
    assert [(actual.label, len(actual.samples), actual.is_ungrouped) for actual in sets] == [
        ("1", 2, False),
        ("1", 1, False),
        ("2", 1, False),
        ("2", 2, False),
    ]


@pytest.mark.parametrize(
    ("arrays", "expected_message"),
    [
        ({"pictures": IMAGES}, "no array called"),
        ({"images": IMAGES}, "`labels` must have 6"),
        ({"images": IMAGES[0], "labels": LABELS}, "shape"),
        ({"features": np.full((6, 2), np.nan), "labels": LABELS}, "finite"),
        ({"features": np.eye(6), "labels": np.array(LABELS, object)}, "Python objects"),
    ],
)
def test_invalid_file_is_rejected_with_the_cause(read_sets, arrays, expected_message):
    with pytest.raises(StreamrecError, match=expected_message):
        read_sets(**arrays)
