"""The tracker's state machine, on synthetic detections."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.api import Box
from streamrec.detection.detections import Detection
from streamrec.tracking.parameters import TrackerParameters
from streamrec.tracking.tracker import FaceTracker, TrackState

TENTATIVE, ACTIVE, LOST, REPLACED, ENDED = TrackState
TRANSITIONS = {
    TENTATIVE: {TENTATIVE, ACTIVE, ENDED},
    ACTIVE: {ACTIVE, LOST, REPLACED, ENDED},
    LOST: {LOST, ACTIVE, REPLACED, ENDED},
    REPLACED: {REPLACED, ACTIVE, ENDED},
}


def make_detection(x, score=0.9, zone=None, size=50):
    return Detection(Box(x, 0, size, size), score, zone=zone)


@pytest.fixture
def tracker():
    return FaceTracker(TrackerParameters())


def start_active_track(tracker, x=0, now=0.0):
    (track_id,) = tracker.update_tracks([make_detection(x)], now)
    tracker.confirm_track(track_id, now)
    return track_id


def test_only_a_confident_detection_starts_a_track(tracker):
    (track_id,) = tracker.update_tracks([make_detection(0, 0.69), make_detection(200, 0.7)], 0.0)
    assert [(track.id, track.state) for track in tracker.tracks] == [(track_id, TENTATIVE)]
    assert tracker.get_track(track_id).motion.box.x == 200


@pytest.mark.parametrize(("weight", "expected_count"), [(math.inf, 1), (0.8, 2), (0.3, 5), (0, 8)])
def test_a_poorer_face_needs_more_detections_for_confirmation(tracker, weight, expected_count):
    for count in range(1, expected_count + 1):
        (track_id,) = tracker.update_tracks([make_detection(0)], count / 10)
        assert tracker.can_confirm(track_id, 0.9, weight) == (count == expected_count)
    assert not tracker.can_confirm(track_id, 0.79, weight)
    tracker.confirm_track(track_id, 0.1)
    assert not tracker.can_confirm(track_id, 0.9, weight)


def test_a_lost_track_resumes_and_reports_the_gap(tracker):
    track_id = start_active_track(tracker)
    tracker.update_tracks([], 0.1)
    assert tracker.get_track(track_id).state is LOST
    updates = tracker.update_tracks([make_detection(10, zone="porch")], 1.1)
    assert updates[track_id].missed_seconds == pytest.approx(1.0)
    assert (tracker.get_track(track_id).state, tracker.get_track(track_id).zone) == (
        ACTIVE,
        "porch",
    )


@pytest.mark.parametrize(("is_confirmed", "timeout_seconds"), [(True, 2.5), (False, 0.15)])
def test_a_missed_track_ends_once_after_its_timeout(tracker, is_confirmed, timeout_seconds):
    (track_id,) = tracker.update_tracks([make_detection(0)], 0.0)
    if is_confirmed:
        tracker.confirm_track(track_id, 0.0)
    tracker.update_tracks([], 0.1)
    assert tracker.remove_ended_tracks(0.09 + timeout_seconds) == []
    (ended,) = tracker.remove_ended_tracks(0.11 + timeout_seconds)
    assert (ended.id, ended.state, ended.is_confirmed) == (track_id, ENDED, is_confirmed)
    assert tracker.tracks == tracker.remove_ended_tracks(10) == []


def test_a_missed_track_soon_gets_no_roi(tracker):
    start_active_track(tracker)
    tracker.update_tracks([], 0.1)
    assert tracker.predict_boxes(0.3) == [Box(0, 0, 50, 50)]
    assert tracker.predict_boxes(0.4) == []


def test_a_track_that_appears_in_the_position_of_a_lost_one_replaces_it(tracker):
    old_id = start_active_track(tracker)
    (new_id,) = tracker.update_tracks([make_detection(0, size=120)], 0.1)
    tracker.confirm_track(new_id, 0.1)
    assert tracker.get_track(old_id).state is REPLACED
    assert old_id not in tracker.update_tracks([make_detection(0)], 0.2)
    assert old_id in [track.id for track in tracker.remove_ended_tracks(0.3)]


def test_a_split_gives_the_motion_to_a_tentative_track(tracker):
    old_id = start_active_track(tracker)
    tracker.update_tracks([make_detection(5)], 1.0)
    new_id = tracker.split_track(old_id, last_seen=0.5, now=1.0)
    old, new = tracker.tracks
    assert (old.state, old.motion.last_seen, old.is_visible) == (REPLACED, 0.5, False)
    assert (new.id, new.state, new.motion.detection_count) == (new_id, TENTATIVE, 2)
    assert list(tracker.update_tracks([make_detection(5)], 1.1)) == [new_id]


def test_a_merge_continues_the_lost_track_at_the_new_position(tracker):
    lost_id = start_active_track(tracker)
    (tentative_id,) = tracker.update_tracks([make_detection(400, zone="hall")], 1.0)
    tracker.merge_tracks(lost_id, tentative_id)
    (track,) = tracker.tracks
    assert (track.id, track.state, track.start_time) == (lost_id, ACTIVE, 0.0)
    assert (track.motion.box.x, track.zone) == (400, "hall")
    assert not tracker.can_confirm(tentative_id, 1.0, math.inf)
    assert [ended.is_confirmed for ended in tracker.remove_ended_tracks(1.0)] == [False]


FRAMES = st.tuples(
    st.sampled_from([0.04, 0.1, 0.5, 3.0]),
    st.lists(
        st.builds(make_detection, st.integers(0, 200), size=st.sampled_from([50, 120])), max_size=3
    ),
    st.sampled_from(["none", "confirm", "confirm", "split", "merge", "end"]),
)


def apply_command(tracker, command, now):
    """Apply `command` to the first tracks that allow it, if there are any."""
    tracks = tracker.tracks
    new_ids = [track.id for track in tracks if track.state is TENTATIVE and track.is_visible]
    active_ids = [track.id for track in tracks if track.state is ACTIVE]
    missing_ids = [track.id for track in tracks if track.state in (LOST, REPLACED)]
    if command == "confirm" and new_ids:
        tracker.confirm_track(new_ids[0], now)
    elif command == "split" and active_ids:
        tracker.split_track(active_ids[0], now - 0.04, now)
    elif command == "merge" and new_ids and missing_ids:
        tracker.merge_tracks(missing_ids[0], new_ids[0])
    elif command == "end" and tracks:
        tracker.end_track(tracks[0].id)


@given(st.lists(FRAMES, max_size=40))
def test_any_sequence_follows_the_state_machine_and_ends_each_track_once(frames):
    tracker, now, states = FaceTracker(TrackerParameters()), 0.0, {}

    def check_transitions(tracks):
        for track in tracks:
            assert track.state in TRANSITIONS[states.get(track.id, TENTATIVE)]
            states[track.id] = track.state
            if track.state is not ENDED:
                assert track.is_confirmed == (track.state is not TENTATIVE)
            if track.state in (ACTIVE, LOST, REPLACED):
                assert track.is_visible == (track.state is ACTIVE)

    for step_seconds, detections, command in frames:
        now += step_seconds
        updates = tracker.update_tracks(detections, now)
        assert len({update.detection for update in updates.values()}) == len(detections)
        check_transitions(tracker.tracks)
        apply_command(tracker, command, now)
        check_transitions(tracker.remove_ended_tracks(now) + tracker.tracks)

    tracker.update_tracks([], now + 1)
    check_transitions(tracker.remove_ended_tracks(now + 4))
    assert set(states.values()) <= {ENDED}
