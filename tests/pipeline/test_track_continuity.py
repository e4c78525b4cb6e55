"""A track stays with one person, with the real models."""

import pytest

from tests.support import SyntheticPerson

STILL = {"start": (0.5, 0.4), "end": (0.5, 0.4)}


def test_people_who_cross_keep_their_tracks(create_harness):
    eastbound = SyntheticPerson(5, start=(0.15, 0.4), end=(0.85, 0.4))
    westbound = SyntheticPerson(10, start=(0.85, 0.42), end=(0.15, 0.42))
    harness = create_harness().feed_scene([eastbound, westbound], 4).end_tracks()
    assert harness.outcomes == ["ORL 10", "ORL 5"]
    final_x = {event.name: event.box[0] for event in harness.filter_events("track_ended")}
    assert final_x["ORL 5"] > final_x["ORL 10"]


@pytest.mark.parametrize("return_x", [0.3, 0.8])
def test_a_face_occluded_for_two_seconds_keeps_its_track(create_harness, return_x):
    before = SyntheticPerson(5, exit_seconds=1, start=(0.2, 0.4), end=(0.3, 0.4), photo_numbers=[6])
    after = SyntheticPerson(
        5, entry_seconds=3, start=(return_x, 0.4), end=(0.6, 0.4), photo_numbers=[7]
    )
    harness = create_harness().feed_scene([before, after], 4).end_tracks()
    assert harness.names == harness.outcomes == ["ORL 5"]


def test_a_track_ends_after_the_person_leaves(create_harness):
    harness = create_harness().feed_scene([SyntheticPerson(5, exit_seconds=1)], 4)
    (ended,) = harness.filter_events("track_ended")
    assert ended.outcome == "identified"


@pytest.mark.parametrize(("successor_id", "expected"), [(10, "ORL 10"), (6, "unknown")])
@pytest.mark.parametrize("head_width", [92, 44])
def test_a_name_does_not_pass_to_a_replacement(create_harness, successor_id, expected, head_width):
    people = [
        SyntheticPerson(5, exit_seconds=1.5, **STILL),
        SyntheticPerson(successor_id, entry_seconds=1.5, head_width=head_width, **STILL),
    ]
    old, new = create_harness().feed_scene(people, 4.5).end_tracks().filter_events("track_ended")
    assert old.name == "ORL 5"
    assert old.position <= 3
    assert (new.name or new.outcome) == expected


def test_a_face_half_outside_the_frame_gets_no_wrong_name(create_harness):
    person = SyntheticPerson(5, start=(-0.05, 0.05), end=(0.2, 0.3))
    assert create_harness().feed_scene([person], 3).end_tracks().names == ["ORL 5"]
