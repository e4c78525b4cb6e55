"""Identification and retraction, with the real models."""

import dataclasses

import cv2
import pytest

from streamrec.pipeline.batch_runner import run_tasks
from tests.support import SyntheticPerson, render_frames

LEFT = {"start": (0.2, 0.4), "end": (0.3, 0.4)}
RIGHT = {"start": (0.8, 0.4), "end": (0.7, 0.4)}
STILL = {"start": (0.5, 0.4), "end": (0.5, 0.4)}


def test_enrolled_people_are_identified_and_impostors_are_unknown(create_harness):
    people = [SyntheticPerson(5, **LEFT), SyntheticPerson(6, **RIGHT)]
    harness = create_harness().feed_scene(people, 2).end_tracks()
    (identified,) = harness.filter_events("identified")
    assert harness.outcomes == ["ORL 5", "unknown"]
    assert (identified.person, identified.camera) == (5, "door")
    assert identified.position <= 0.5
    assert identified.samples >= 3
    assert identified.distance <= identified.threshold
    event_types = [event.type for event in harness.events if event.track == identified.track]
    assert event_types == ["track_started", "identified", "track_ended"]


def test_cameras_in_one_batch_give_the_events_that_they_give_alone(create_harness, neural_plugins):
    scenes = [[SyntheticPerson(5, **LEFT), SyntheticPerson(6, **RIGHT)], [], [SyntheticPerson(10)]]
    videos = {create_harness(): list(render_frames(people, 2, fps=10)) for people in scenes}
    for frame_index in range(20):
        tasks = {harness: harness.create_task(videos[harness][frame_index]) for harness in videos}
        for harness, events in run_tasks(neural_plugins, tasks).items():
            harness.events += events

    def summarise_events(harness):
        return [(event.type, event.position, event.box) for event in harness.end_tracks().events]

    for harness, images in videos.items():
        assert summarise_events(harness) == summarise_events(create_harness().feed_images(images))
    assert [harness.outcomes for harness in videos] == [["ORL 5", "unknown"], [], ["ORL 10"]]


@pytest.mark.parametrize(("person_count", "expected"), [(0, "unknown"), (1, "ORL 5"), (2, "ORL 5")])
def test_tiny_galleries(create_harness, enrolled_sets, person_count, expected):
    harness = create_harness(enrolled_sets[:person_count]).feed_scene([SyntheticPerson(5)], 1.5)
    assert harness.end_tracks().outcomes == [expected]


def test_a_face_in_two_frames_is_unclear(create_harness):
    harness = create_harness().feed_scene([SyntheticPerson(6, **STILL)], 0.2)
    assert harness.end_tracks().outcomes == ["unclear"]


def test_small_faces_in_720p_are_identified(create_harness):
    people = [
        SyntheticPerson(5, head_width=36, **LEFT),
        SyntheticPerson(10, head_width=36, **RIGHT),
        SyntheticPerson(6, head_width=36, **STILL),
    ]
    assert sorted(create_harness().feed_scene(people, 2, (1280, 720)).names) == ["ORL 10", "ORL 5"]


def test_poor_early_frames_do_not_prevent_identification(create_harness):
    images = list(render_frames([SyntheticPerson(10)], 5, fps=10))
    blurred = [cv2.GaussianBlur(image, (0, 0), 5) for image in images[:35]]
    assert create_harness().feed_images(blurred + images[35:]).names == ["ORL 10"]


def test_one_person_cannot_be_two_faces(create_harness):
    people = [SyntheticPerson(5, **LEFT), SyntheticPerson(5, photo_numbers=[9, 10], **RIGHT)]
    identified_ids = set()
    for event in create_harness().feed_scene(people, 2).events:
        if event.type == "identified":
            identified_ids.add(event.track)
        elif event.type == "retracted":
            identified_ids.remove(event.track)
        assert len(identified_ids) <= 1
    assert len(identified_ids) == 1


def test_a_forgotten_name_is_retracted_without_being_published(create_harness, enrolled_sets):
    harness = create_harness().feed_scene([SyntheticPerson(5, **STILL)], 1)
    harness.index.update_gallery(enrolled_sets[1:])
    harness.feed_scene([SyntheticPerson(5, **STILL)], 1).end_tracks()
    (retracted,) = harness.filter_events("retracted")
    assert (retracted.name, retracted.person) == (None, None)
    assert harness.outcomes == ["unknown"]


def test_a_visible_person_is_identified_on_enrolment_and_on_rename(create_harness, enrolled_sets):
    people = [SyntheticPerson(5, **STILL)]
    harness = create_harness(()).feed_scene(people, 1.5)
    harness.index.update_gallery(enrolled_sets)
    harness.feed_scene(people, 0.3)
    renamed = dataclasses.replace(enrolled_sets[0], name="Five")
    harness.index.update_gallery((renamed, *enrolled_sets[1:]))
    harness.feed_scene(people, 0.3).end_tracks()
    assert len(harness.filter_events("unknown")) == 1
    assert harness.names == ["ORL 5", "Five"]
    assert harness.outcomes == ["Five"]
