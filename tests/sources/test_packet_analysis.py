"""The decode gate's components that use only packet sizes and times."""

import pytest

from streamrec.sources.gop_tail import drop_gop_tails
from streamrec.sources.packet_sizes import PacketSizeMonitor
from streamrec.sources.packets import EncodedPacket
from streamrec.sources.parameters import DEFAULT_GATE_PARAMETERS
from streamrec.sources.spot_check import select_packet_index
from tests.sources.fake_decoder import (
    CLEAN_BYTES,
    KEYFRAME_BYTES,
    MODERATE_BYTES,
    NOISY_BYTES,
    make_packet,
)

# Sets the baseline to 100 bytes. The last packet is still compared with 0, so it must be tiny.
WARMUP_SIZES = [100] * 7 + [1]


def make_gop(sizes):
    """Return a keyframe, followed by a non-keyframe of each size."""
    sizes = [KEYFRAME_BYTES, *sizes]
    return [make_packet(index, index == 0, size) for index, size in enumerate(sizes)]


def find_outliers(monitor, sizes, is_idle=True):
    packets = make_gop(sizes)
    return [packet.size_bytes for packet in packets if monitor.observe_packet(packet, is_idle)]


@pytest.fixture
def monitor():
    return PacketSizeMonitor(DEFAULT_GATE_PARAMETERS)


@pytest.mark.parametrize(
    ("size_bytes", "profile_index"), [(CLEAN_BYTES, 0), (MODERATE_BYTES, 1), (NOISY_BYTES, 2)]
)
def test_profile_is_selected_by_idle_packet_size(monitor, size_bytes, profile_index):
    find_outliers(monitor, [size_bytes] * 7)
    assert monitor.profile is DEFAULT_GATE_PARAMETERS.profiles[-1]
    find_outliers(monitor, [size_bytes])
    assert monitor.profile is DEFAULT_GATE_PARAMETERS.profiles[profile_index]


def test_outlier_threshold_is_constant_within_gop(monitor):
    assert find_outliers(monitor, [*WARMUP_SIZES, 120, 140, 160, 161, 180]) == [161, 180]


def test_active_scene_does_not_affect_baseline(monitor):
    assert find_outliers(monitor, [5000] * 20, is_idle=False) == []
    assert find_outliers(monitor, [*WARMUP_SIZES, 200]) == [200]


def test_size_that_recurs_at_same_gop_index_is_not_outlier(monitor):
    sizes = [*WARMUP_SIZES, 900] + [100] * 50
    assert find_outliers(monitor, sizes) == [900]
    assert find_outliers(monitor, sizes) == []


@pytest.mark.parametrize(
    ("start_time", "has_motion_vectors", "expected_index"),
    [(0.0, False, 6), (0.0, True, 11), (0.6, False, 11), (5.0, False, 12)],
)
def test_spot_check_selects_largest_relative_packet(start_time, has_motion_vectors, expected_index):
    packets = make_gop([100] * 5 + [140] + [100] * 4 + [120, 100])
    index = select_packet_index(packets, start_time, has_motion_vectors, DEFAULT_GATE_PARAMETERS)
    assert index == expected_index


@pytest.mark.parametrize(
    ("keyframe_indices", "can_drop", "expected_dropped_indices"),
    [
        pytest.param((0, 50, 100), True, [96, 97, 98, 99], id="regular"),
        pytest.param((0, 50, 100), False, [], id="disallowed"),
        pytest.param((0, 50, 110), True, [], id="late-keyframe"),
    ],
)
def test_gop_tail_is_dropped_only_before_expected_keyframe(
    keyframe_indices, can_drop, expected_dropped_indices
):
    packets = [
        EncodedPacket(index, index / 25, index in keyframe_indices, 1) for index in range(168)
    ]
    expected = [packet for packet in packets if packet.av_packet not in expected_dropped_indices]
    assert list(drop_gop_tails(packets, 10, lambda: can_drop)) == expected
