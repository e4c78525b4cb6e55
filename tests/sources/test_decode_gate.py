"""The decode gate's state machine, on synthetic packets at 10 frames per second."""

import itertools
import random

import pytest

from streamrec.sources.activity import SceneActivity
from streamrec.sources.decode_gate import TRANSITIONS, DecodeGate, GateState
from streamrec.sources.parameters import DecodeGateParameters
from tests.sources.fake_decoder import (
    CLEAN_BYTES,
    KEYFRAME_BYTES,
    MODERATE_BYTES,
    NOISY_BYTES,
    OUTLIER_BYTES,
    FakeDecoder,
    has_changed,
    make_packet,
)

ACTIVE = SceneActivity(is_idle=False, has_no_tracks=False, has_changed=has_changed)
IDLE = SceneActivity(is_idle=True, has_no_tracks=False, has_changed=has_changed)
EMPTY = SceneActivity(is_idle=True, has_no_tracks=True, has_changed=has_changed)
# This packet completes the first size baseline but is compared with 0, so it must be tiny.
FIRST_BASELINE_INDEX = 8


class GateDriver:
    """Sends consecutive packets to a gate. Its methods return the indices of output frames."""

    def __init__(self, idle_bytes=CLEAN_BYTES, gop_length=20, decoder=None, **parameters):
        self.decoder = decoder or FakeDecoder()
        self.gate = DecodeGate(self.decoder, DecodeGateParameters(**parameters))
        self.scene = 0
        self.next_index = 0
        self.output_states = []
        self._idle_bytes = idle_bytes
        self._gop_length = gop_length

    def send_packet(self, activity=IDLE, size_bytes=None, **payload_fields):
        is_keyframe = self.next_index % self._gop_length == 0
        default_bytes = 1 if self.next_index == FIRST_BASELINE_INDEX else self._idle_bytes
        size_bytes = KEYFRAME_BYTES if is_keyframe else size_bytes or default_bytes
        packet = make_packet(
            self.next_index, is_keyframe, size_bytes, scene=self.scene, **payload_fields
        )
        self.next_index += 1
        return self._collect_indices(self.gate.process_packet(packet, activity))

    def send_until(self, end_index, activity=IDLE, **options):
        count = end_index - self.next_index
        return [index for _ in range(count) for index in self.send_packet(activity, **options)]

    def finish_stream(self):
        return self._collect_indices(self.gate.finish_stream(IDLE))

    def _collect_indices(self, frames):
        indices, self.output_states = [], []
        for frame in frames:
            indices.append(frame.index)
            self.output_states.append(self.gate.state)
        return indices


def make_suspended_driver(*args, **options):
    """Return a driver before packet 45. Its last output frame is the keyframe at index 40."""
    driver = GateDriver(*args, **options)
    assert driver.send_until(45)[-1] == 40
    assert driver.gate.state is GateState.SUSPENDED
    driver.decoder.decoded_indices.clear()
    driver.decoder.isolated_indices.clear()
    return driver


def count_packets_until_suspended(driver):
    for packet_count in range(100):
        driver.send_packet()
        if driver.gate.is_suspended:
            return packet_count
    raise AssertionError("decoding was not suspended")


def test_active_scene_decodes_and_outputs_every_packet_once():
    driver = GateDriver()
    assert driver.send_until(100, ACTIVE) == driver.decoder.decoded_indices == list(range(100))
    assert driver.decoder.isolated_indices == []
    assert driver.gate.state is GateState.DECODING


@pytest.mark.parametrize(
    ("idle_bytes", "activity", "has_motion_vectors", "expected_indices"),
    [
        (CLEAN_BYTES, IDLE, False, [0, 40, 80]),
        (NOISY_BYTES, IDLE, True, [0, 20, 40, 60, 80]),
        (NOISY_BYTES, EMPTY, True, [0, 40, 80]),
        (NOISY_BYTES, EMPTY, False, [0, 20, 40, 60, 80]),
    ],
)
def test_idle_scene_outputs_only_keyframes(
    idle_bytes, activity, has_motion_vectors, expected_indices
):
    driver = GateDriver(idle_bytes, decoder=FakeDecoder(has_motion_vectors))
    assert driver.send_until(100, activity) == expected_indices
    assert driver.decoder.decoded_indices == [0]


def test_activity_replays_buffer_from_first_changed_frame():
    driver = make_suspended_driver()
    driver.scene = 1
    assert driver.send_until(48) == []
    assert driver.send_packet(ACTIVE) == [45, 46, 47, 48]
    assert driver.output_states == [GateState.REPLAYING] * 3 + [GateState.DECODING]
    assert driver.decoder.decoded_indices == list(range(40, 49))


def test_changed_keyframe_replays_from_last_unchanged_keyframe():
    driver = make_suspended_driver()
    driver.send_until(70)
    driver.scene = 1
    assert driver.send_until(81) == list(range(70, 81))
    assert driver.decoder.decoded_indices == list(range(60, 81))
    assert driver.gate.state is GateState.DECODING


def test_change_before_unchecked_keyframe_replays_whole_buffer():
    driver = make_suspended_driver()
    driver.scene = 1
    assert driver.send_until(81) == list(range(45, 81))


def test_corrupt_keyframe_resumes_decoding():
    driver = make_suspended_driver()
    driver.send_until(80)
    driver.send_packet(is_corrupt=True)
    assert driver.gate.state is GateState.DECODING


def test_size_outlier_in_clean_stream_resumes_without_spot_check():
    driver = make_suspended_driver()
    driver.scene = 1
    assert driver.send_packet(size_bytes=OUTLIER_BYTES) == [45]
    assert driver.output_states == [GateState.REPLAYING_ALARM]
    assert driver.decoder.isolated_indices == []
    assert driver.gate.state is GateState.VERIFYING_ALARM
    driver.send_packet(ACTIVE)
    assert driver.gate.state is GateState.DECODING


@pytest.mark.parametrize(
    ("payload_fields", "expected_state"),
    [
        ({}, GateState.SUSPENDED),
        ({"residual_side": 4}, GateState.VERIFYING_ALARM),
        ({"is_corrupt": True}, GateState.VERIFYING_ALARM),
    ],
)
def test_size_outlier_in_noisy_stream_gets_spot_check(payload_fields, expected_state):
    driver = make_suspended_driver(NOISY_BYTES)
    driver.send_packet(size_bytes=OUTLIER_BYTES, **payload_fields)
    assert driver.decoder.isolated_indices == [45]
    assert driver.gate.state is expected_state


@pytest.mark.parametrize(
    ("idle_bytes", "expects_alarm"), [(CLEAN_BYTES, False), (MODERATE_BYTES, True)]
)
def test_periodic_spot_check_depends_on_profile(idle_bytes, expects_alarm):
    driver = make_suspended_driver(idle_bytes)
    driver.send_until(46)
    assert driver.decoder.isolated_indices == []
    driver.send_until(55, residual_side=4, size_bytes=idle_bytes + 1)
    assert bool(driver.decoder.decoded_indices) == expects_alarm


@pytest.mark.parametrize(
    ("motion_sides", "has_b_frames", "expects_alarm"),
    [
        pytest.param((3, 3), False, False, id="below-minimum"),
        pytest.param((0, 4), False, False, id="unconfirmed"),
        pytest.param((4, 4), False, True, id="confirmed"),
        pytest.param((0, 4), True, True, id="b-frames"),
        pytest.param((0, 5), False, True, id="conclusive"),
    ],
)
def test_small_motion_region_needs_second_packet(motion_sides, has_b_frames, expects_alarm):
    decoder = FakeDecoder(has_motion_vectors=True, has_b_frames=has_b_frames)
    driver = make_suspended_driver(NOISY_BYTES, decoder=decoder)
    driver.send_until(46)
    driver.send_packet(motion_side=motion_sides[0])
    driver.send_packet(motion_side=motion_sides[1], size_bytes=NOISY_BYTES + 1)
    assert decoder.isolated_indices[0] == 47
    assert driver.gate.is_suspended != expects_alarm


@pytest.mark.parametrize(("activity", "expects_alarm"), [(IDLE, False), (ACTIVE, True)])
def test_only_unconfirmed_alarm_raises_spot_check_threshold(activity, expects_alarm):
    driver = make_suspended_driver(NOISY_BYTES, decoder=FakeDecoder(has_motion_vectors=True))
    driver.send_packet(size_bytes=OUTLIER_BYTES, motion_side=8)
    driver.send_packet(activity)
    count_packets_until_suspended(driver)
    driver.send_packet(size_bytes=OUTLIER_BYTES, motion_side=4)  # just above the initial threshold
    assert driver.gate.is_suspended != expects_alarm


def test_holdoff_doubles_after_short_suspensions_and_resets_after_long_one():
    driver = GateDriver(gop_length=120, min_holdoff_seconds=0.42, max_holdoff_seconds=1.45)
    holdoff_packet_counts = []
    for suspended_packet_count in [30, 0, 0, 0, 20]:
        driver.send_until(driver.next_index + suspended_packet_count)
        driver.send_packet(size_bytes=OUTLIER_BYTES)
        holdoff_packet_counts.append(count_packets_until_suspended(driver))
    assert holdoff_packet_counts == [4, 8, 14, 14, 4]


def test_cooldown_delays_suspension_if_keyframes_are_rare():
    driver = GateDriver(gop_length=100, cooldown_seconds=2.75)
    driver.send_until(110)
    driver.send_packet(ACTIVE)
    assert count_packets_until_suspended(driver) == 27


def test_cooldown_checks_every_keyframe_if_keyframes_are_frequent():
    driver = GateDriver(gop_length=10)
    driver.send_until(20)
    driver.send_packet(ACTIVE)
    assert driver.send_until(100) == [30, 40, 50, 90]


@pytest.mark.parametrize(
    ("idle_bytes", "gop_length", "has_intra_refresh"),
    [(CLEAN_BYTES, 20, True), (CLEAN_BYTES, 130, False), (NOISY_BYTES, 30, False)],
)
def test_unsuitable_stream_is_not_suspended(idle_bytes, gop_length, has_intra_refresh):
    driver = GateDriver(idle_bytes, gop_length, FakeDecoder(has_intra_refresh=has_intra_refresh))
    driver.send_until(130)
    assert driver.send_until(300) == list(range(130, 300))


@pytest.mark.parametrize(
    "limit",
    [{"max_buffered_packets": 10}, {"max_buffered_bytes": KEYFRAME_BYTES + 9 * CLEAN_BYTES}],
)
def test_full_buffer_resumes_decoding_until_next_keyframe(limit):
    driver = GateDriver(**limit)
    assert driver.send_until(30) == [0, *range(10, 21)]
    assert driver.gate.is_suspended


def test_end_of_stream_replays_unchanged_frames_after_last_keyframe():
    driver = make_suspended_driver()
    driver.send_until(65)
    assert driver.finish_stream() == [61, 62, 63, 64]
    assert driver.output_states == [GateState.REPLAYING] * 4
    assert driver.gate.state is GateState.DECODING


def run_random_stream(seed):
    """Check the gate's invariants on one random stream, and return the transitions it took."""
    rng = random.Random(seed)
    max_buffered_packets = rng.choice([15, 60, 2000])
    driver = GateDriver(
        rng.choice([CLEAN_BYTES, MODERATE_BYTES, NOISY_BYTES]),
        rng.choice([1, 5, 20, 50]),
        FakeDecoder(has_motion_vectors=rng.random() < 0.5, has_b_frames=rng.random() < 0.5),
        max_buffered_packets=max_buffered_packets,
    )
    transitions, apply_event = set(), driver.gate._apply_event

    def record_and_apply_event(event):
        transitions.add((driver.gate.state, event))
        apply_event(event)

    driver.gate._apply_event = record_and_apply_event
    activity, scenes, output_indices = IDLE, [], []
    for index in range(300):
        if rng.random() < (0.03 if activity.is_idle else 0.2):
            activity = rng.choice([ACTIVE, IDLE, EMPTY])
        if driver.scene < 3 and rng.random() < 0.01:
            driver.scene += 1
        scenes.append(driver.scene)
        output_indices += driver.send_packet(
            activity,
            OUTLIER_BYTES if rng.random() < 0.01 else None,
            residual_side=4 * (rng.random() < 0.1),
            motion_side=rng.choice([0, 0, 0, 4, 6]),
            is_corrupt=rng.random() < 0.03,
        )
        assert not driver.gate.is_replaying
        assert (
            index - max(output_indices[-1], driver.decoder.decoded_indices[-1])
            < max_buffered_packets
        )
        if not activity.is_idle:
            assert (driver.gate.state, output_indices[-1]) == (GateState.DECODING, index)
    output_indices += driver.finish_stream()

    assert output_indices == sorted(set(output_indices))
    assert (output_indices[0], output_indices[-1]) == (0, 299)
    # A scene never recurs, so every omitted frame must equal the output frame before it.
    for previous_index, index in itertools.pairwise(output_indices):
        assert scenes[index - 1] == scenes[previous_index]
    return transitions


def test_random_streams_keep_invariants_and_cover_every_transition():
    transitions = set().union(*map(run_random_stream, range(100)))
    assert transitions == {(state, event) for state in GateState for event in TRANSITIONS[state]}
