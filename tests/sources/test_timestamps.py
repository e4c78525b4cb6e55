import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.sources.parameters import DEFAULT_CAPTURE_PARAMETERS
from streamrec.sources.timestamps import TimestampNormalizer


def normalize_timestamps(timestamps, **options):
    normalizer = TimestampNormalizer(10, **options)
    return [normalizer.normalize_timestamp(timestamp) for timestamp in timestamps]


@pytest.mark.parametrize(
    ("timestamps", "expected_times"),
    [
        pytest.param([7, 7.3, 7.1, 7.2], [0, 0.3, 0.1, 0.2], id="b-frames"),
        pytest.param([None, 50, 50.1], [0, 0.1, 0.2], id="missing"),
        pytest.param([50, 50.1, 2, 2.1], [0, 0.1, 0.2, 0.3], id="backward-jump"),
        pytest.param([50, 50.1, 900, 900.1], [0, 0.1, 0.2, 0.3], id="forward-jump"),
        pytest.param([4, 4, 4], [0, 0.1, 0.2], id="repeated"),
    ],
)
def test_timestamps_are_normalized(timestamps, expected_times):
    assert normalize_timestamps(timestamps) == pytest.approx(expected_times)


def test_gaps_can_be_preserved():
    assert normalize_timestamps([0, 60, 1], preserve_gaps=True) == [0, 60, 1]


def test_timestamps_before_origin_give_negative_stream_times():
    assert normalize_timestamps([3, 4, 5, 6], origin_seconds=5) == [-2, -1, 0, 1]


@given(st.lists(st.none() | st.floats(-1e6, 1e6)))
def test_stream_time_jumps_are_bounded(timestamps):
    previous_times = [0]
    for stream_time in normalize_timestamps(timestamps):
        min_time = min(previous_times[-16:]) - DEFAULT_CAPTURE_PARAMETERS.max_backward_jump_seconds
        max_time = max(previous_times) + DEFAULT_CAPTURE_PARAMETERS.max_forward_jump_seconds
        assert min_time - 1e-6 <= stream_time <= max_time + 1e-6
        previous_times.append(stream_time)
