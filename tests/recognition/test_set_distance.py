import numpy as np
import pytest

from streamrec import set_distance
from streamrec.errors import StreamrecError

PROBE = [[200, 3, 0, 9], [250, 1, 7, 2]]
ENROLLED = [[1, 255, 4, 0], [0, 240, 9, 30]]


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, np.longdouble])
def test_result_is_the_same_float_for_any_real_dtype(dtype):
    distance = set_distance(np.array(PROBE, dtype), np.array(ENROLLED, dtype, order="F"), "pronn")
    assert type(distance) is float
    assert distance == pytest.approx(set_distance(PROBE, ENROLLED, "pronn"), rel=1e-12)


def test_options_reach_the_set_model_and_the_distance():
    probe_mean, enrolled_mean = np.mean(PROBE, axis=0), np.mean(ENROLLED, axis=0)
    assert set_distance(PROBE, ENROLLED, "pronn", max_rank=0) == pytest.approx(
        np.linalg.norm(probe_mean - enrolled_mean)
    )
    secant = (
        np.linalg.norm(probe_mean) * np.linalg.norm(enrolled_mean) / (probe_mean @ enrolled_mean)
    )
    assert set_distance(PROBE, ENROLLED, "mmd", alpha=0, neighbors=np.int64(3)) == pytest.approx(
        secant
    )


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        ([1, 2, 3, 4], r"a has the shape \(4,\)"),
        (np.empty((0, 4)), "at least one sample"),
        ([[1, 2, 3]], "a has 3 dimensions and b has 4"),
        ([[1, 2], [3]], "all of one length"),
        ([["1", "2", "3", "4"]], "real numbers"),
        ([[1j, 2, 3, 4]], "real numbers"),
        (None, "real numbers"),
        ([[np.nan, 2, 3, 4]], "NaN or infinity"),
        ([[1e200, 2, 3, 4]], "Rescale"),
    ],
)
def test_invalid_array_raises_value_error(probe, message):
    with pytest.raises(ValueError, match=message):
        set_distance(probe, ENROLLED, "pronn")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pronnn", {}, "Did you mean 'pronn'"),
        ("manifold", {}, r"belongs under \[set_model\]"),
        ("mmd", {"neighbours": 3}, "Did you mean 'neighbors'"),
        ("pronn", {"alpha": 0.5}, "no option 'alpha'"),
        ("pronn", {"energy": 95}, "energy must be"),
        ("pronn", {"energy": float("nan")}, "energy must be"),
        ("pronn", {"energy": [0.9]}, "energy: Input should be a valid number"),
        ("mmd", {"alpha": 2}, "alpha must be"),
        ("mmd", {"theta": 0.5}, "theta must be"),
    ],
)
def test_invalid_name_or_option_is_reported(name, options, message):
    with pytest.raises(StreamrecError, match=message):
        set_distance(PROBE, ENROLLED, name, **options)
