"""The activity snapshots that a pipeline publishes."""

import cv2
import numpy as np
import pytest

from streamrec.imaging.frame import ImageFrame
from tests.support import SyntheticPerson, render_frames

LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
SEATED = SyntheticPerson(5, start=(0.5, 0.4), end=(0.5, 0.4), photo_numbers=[6])


def render_image(*people):
    return next(render_frames(people, 1))


def test_a_still_person_is_idle_once_identified_and_keeps_the_track_on_keyframes(create_harness):
    harness = create_harness().feed_scene([SEATED], 0.2)
    assert not harness.activity.is_idle
    assert harness.feed_scene([SEATED], 1).activity.is_idle
    assert harness.feed_images([render_image(SEATED)] * 3, step_seconds=10).activity.is_idle
    assert harness.end_tracks().outcomes == ["ORL 5"]


def test_arrival_departure_and_replacement_are_changes(create_harness):
    activity = create_harness().feed_scene([SEATED], 1).activity
    replacement = SyntheticPerson(6, start=SEATED.start, end=SEATED.end)
    arrival = SyntheticPerson(6, start=(0.1, 0.3), head_width=28)
    for after in (render_image(), render_image(replacement), render_image(SEATED, arrival)):
        assert activity.has_changed(ImageFrame(render_image(SEATED)), ImageFrame(after))


def test_a_snapshot_is_unaffected_by_later_frames(create_harness):
    harness = create_harness().feed_scene([SEATED], 1.5)
    earlier = harness.activity
    before = render_image(SEATED)
    gesture = cv2.rectangle(before.copy(), (360, 240), (420, 300), (255, 255, 255), cv2.FILLED)
    later = harness.feed_scene([], 4).activity
    assert (earlier.has_no_tracks, later.has_no_tracks) == (False, True)
    assert not earlier.has_changed(ImageFrame(before), ImageFrame(gesture))
    assert later.has_changed(ImageFrame(before), ImageFrame(gesture))


@pytest.mark.parametrize(
    "perturb_image",
    [
        lambda image: cv2.convertScaleAbs(image, alpha=0.75),
        lambda image: cv2.add(image, np.random.default_rng(0).integers(0, 12, image.shape, "u1")),
        lambda image: cv2.putText(image, "7", (20, 20), 0, 0.4, (0, 0, 0)),
    ],
    ids=["exposure", "noise", "clock"],
)
def test_exposure_noise_and_a_clock_are_no_change(create_harness, perturb_image):
    activity = create_harness().feed_images([render_image()]).activity
    before, after = render_image(), perturb_image(render_image())
    assert not activity.has_changed(ImageFrame(before), ImageFrame(after))


def test_masked_motion_is_no_change(create_harness):
    activity = create_harness(masks=[LEFT_HALF]).feed_images([render_image()]).activity
    after = render_image(SyntheticPerson(6, start=(0.2, 0.4)))
    assert not activity.has_changed(ImageFrame(render_image()), ImageFrame(after))
