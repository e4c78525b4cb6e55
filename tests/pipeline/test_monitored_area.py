"""Zones, masks and face sizes, with the real models."""

from tests.support import SyntheticPerson

LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
PAIR = [
    SyntheticPerson(5, start=(0.2, 0.4), end=(0.25, 0.4)),
    SyntheticPerson(10, start=(0.8, 0.4), end=(0.75, 0.4), head_width=50),
]


def test_events_name_their_zone_and_faces_outside_are_ignored(create_harness):
    harness = create_harness(zones={"porch": LEFT_HALF}).feed_scene(PAIR, 1).end_tracks()
    assert harness.outcomes == ["ORL 5"]
    assert {event.zone for event in harness.events} == {"porch"}


def test_masked_faces_are_ignored(create_harness):
    assert create_harness(masks=[LEFT_HALF]).feed_scene(PAIR, 1).end_tracks().outcomes == ["ORL 10"]


def test_faces_below_min_face_are_ignored(create_harness):
    assert create_harness(min_face=65).feed_scene(PAIR, 1).end_tracks().outcomes == ["ORL 5"]


def test_a_close_up_is_detected_with_a_tiny_min_face(create_harness):
    person = SyntheticPerson(5, start=(0.5, 0.5), end=(0.5, 0.5), head_width=520)
    assert create_harness(min_face=12).feed_scene([person], 0.5, (960, 720)).names == ["ORL 5"]
