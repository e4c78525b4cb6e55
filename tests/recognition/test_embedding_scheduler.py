import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.api import Box
from streamrec.detection.detections import Detection
from streamrec.detection.quality import FaceObservation
from streamrec.recognition.embedding_scheduler import EmbeddingParameters, EmbeddingScheduler
from streamrec.recognition.feedback import NO_FEEDBACK, IdentityStatus, RecognitionFeedback
from tests.recognition.builders import make_probe, make_vector

IDENTIFIED = RecognitionFeedback(IdentityStatus.IDENTIFIED)
UNKNOWN = RecognitionFeedback(IdentityStatus.UNKNOWN)
FAR = RecognitionFeedback(is_far_from_gallery=True)


def make_observation(stream_time, correlation=1.0, quality_score=0.8, width=60):
    detection = Detection(Box(0, 0, width, width), 0.9)
    return FaceObservation(detection, quality_score, make_vector(correlation), stream_time)


def take_sample(scheduler, observation):
    scheduler.record_observation("a", observation)
    return scheduler.create_sample("a", observation, None, make_vector())


def create_scheduler(**first_observation):
    """Return a scheduler that has sampled the track "a" at time 0."""
    scheduler = EmbeddingScheduler(EmbeddingParameters())
    take_sample(scheduler, make_observation(0.0, **first_observation))
    return scheduler


def test_the_first_observation_of_a_track_is_due_at_once():
    priority = create_scheduler().compute_priority("b", make_observation(0), make_probe(0), FAR)
    assert priority == math.inf


@pytest.mark.parametrize(
    ("feedback", "probe", "needs_verification", "expected_seconds"),
    [
        (NO_FEEDBACK, make_probe(2), False, 0),
        (NO_FEEDBACK, make_probe(), True, 0),
        (NO_FEEDBACK, make_probe(), False, 0.25),
        (UNKNOWN, make_probe(), False, 1.0),
        (IDENTIFIED, make_probe(), False, 0.75),
        (IDENTIFIED, make_probe(), True, 0),
        (IDENTIFIED, make_probe(outlier_count=1), True, 0.15),
        (FAR, make_probe(2), False, 0.35),
        (FAR, make_probe(), True, 1.3),
        (FAR, make_probe(), False, 3.0),
    ],
)
def test_sample_intervals(feedback, probe, needs_verification, expected_seconds):
    scheduler = create_scheduler()
    if needs_verification:
        scheduler.require_verification("a")
    priority = scheduler.compute_priority("a", make_observation(1.0, 0.9), probe, feedback)
    assert 1 / priority == pytest.approx(expected_seconds)


def test_an_unchanged_face_is_sampled_less_often_only_once_decided():
    scheduler, observation = create_scheduler(), make_observation(1.0)
    assert scheduler.compute_priority("a", observation, make_probe(), IDENTIFIED) == 1 / 5
    assert scheduler.compute_priority("a", observation, make_probe(), NO_FEEDBACK) == 1 / 0.25


@pytest.mark.parametrize(
    ("sampled_width", "changes", "is_urgent"),
    [
        (60, {"quality_score": 1.1}, True),
        (60, {"quality_score": 1.0}, False),
        (60, {"width": 91}, True),
        (60, {"width": 89}, False),
        (112, {"width": 300}, False),
    ],
)
def test_a_clearly_better_or_larger_face_is_due_at_once(sampled_width, changes, is_urgent):
    scheduler, observation = create_scheduler(width=sampled_width), make_observation(0.1, **changes)
    priority = scheduler.compute_priority("a", observation, make_probe(), IDENTIFIED)
    assert (priority == math.inf) == is_urgent


@pytest.mark.parametrize(
    ("missed_seconds", "correlation", "expected"),
    [(0.1, 0.9, False), (0.2, 0.9, True), (0.1, 0.7, True)],
)
def test_a_gap_or_an_abrupt_change_marks_only_the_next_sample(
    missed_seconds, correlation, expected
):
    scheduler = create_scheduler()
    scheduler.record_gap("a", missed_seconds)
    samples = [take_sample(scheduler, make_observation(time, correlation)) for time in (0.3, 0.4)]
    assert [sample.follows_discontinuity for sample in samples] == [expected, False]


def test_only_a_clear_improvement_is_the_best_so_far():
    scheduler = create_scheduler()
    samples = [take_sample(scheduler, make_observation(1, width=width)) for width in (65, 75, 75)]
    assert [sample.is_best_so_far for sample in samples] == [False, True, False]


def test_evidence_is_weighted_by_quality_and_does_not_grow_in_a_gap():
    scheduler = create_scheduler()
    scheduler.record_observation("a", make_observation(0.1, quality_score=0.5))
    scheduler.record_observation("a", make_observation(60, quality_score=1.0))
    assert scheduler.get_state("a").evidence_seconds == pytest.approx(0.025 + 0.25)
    scheduler.remove_track("a")
    assert scheduler.get_state("a").evidence_seconds == 0


@given(st.lists(st.floats(0, 5) | st.just(math.inf), max_size=30))
def test_the_selection_is_the_highest_due_priorities_within_the_budget(priorities):
    selected_ids = create_scheduler().select_tracks(dict(enumerate(priorities)))
    due = sorted((priority for priority in priorities if priority >= 1), reverse=True)
    budget = max(4, math.ceil(len(priorities) / 2))
    assert [priorities[track_id] for track_id in selected_ids] == due[:budget]
