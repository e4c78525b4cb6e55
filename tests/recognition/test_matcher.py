import dataclasses

import numpy as np
import pytest

from streamrec.config import Config
from streamrec.pipeline.spec import PipelineSpec
from streamrec.recognition.matcher import MatchLevel
from streamrec.recognition.probe_matcher import ProbeMatcher
from streamrec.recognition.probe_set import Sample
from streamrec.recognition.thresholds import ThresholdModel
from streamrec.store.gallery_records import EnrolledSet
from tests.support.synthetic import make_samples


def make_enrolled_set(person_id, face_id=None, cache_key=None, name=None):
    vectors = make_samples(person_id if face_id is None else face_id)
    return EnrolledSet(cache_key or f"key {person_id}", person_id, name or f"P{person_id}", vectors)


def build_matcher(*enrolled_sets, **sections):
    _, matcher = PipelineSpec.from_config(Config(**sections)).build_components()
    matcher.index.update_gallery(enrolled_sets)
    return matcher


def make_probe_vectors(person_id, sample_count=4):
    return make_samples(person_id, sample_count, seed=9)


@pytest.mark.parametrize("distance", ["pronn", "ahisd", "mmd"])
@pytest.mark.parametrize("person_count", [1, 2, 40])
def test_an_enrolled_person_is_accepted_and_an_impostor_is_not(distance, person_count):
    enrolled_sets = map(make_enrolled_set, range(person_count))
    matcher = build_matcher(*enrolled_sets, distance={"use": distance})
    match = matcher.match_samples(make_probe_vectors(0))
    assert match.accepted.name == "P0"
    assert match.accepted.distance <= match.threshold
    assert len(match.candidates) == min(person_count, 3)
    impostor_match = matcher.match_samples(make_probe_vectors(99))
    assert (impostor_match.accepted, impostor_match.level) == (None, MatchLevel.NONE)


def test_an_empty_gallery_matches_nobody():
    match = build_matcher().match_samples(make_probe_vectors(0))
    assert (match.candidates, match.accepted, match.level) == ((), None, MatchLevel.NONE)


def test_acceptance_needs_three_agreeing_samples():
    matcher = build_matcher(make_enrolled_set(1))
    match = matcher.match_samples(np.vstack([make_probe_vectors(1, 2), make_probe_vectors(2, 1)]))
    assert (match.sample_count, match.accepted) == (2, None)
    assert match.level >= MatchLevel.PLAUSIBLE
    match = matcher.match_samples(np.vstack([make_probe_vectors(1, 3), make_probe_vectors(2, 2)]))
    assert match.accepted.person_id == 1


def test_duplicates_agree_but_do_not_change_the_threshold():
    matcher, vector = build_matcher(make_enrolled_set(1)), make_probe_vectors(1, 1)
    match = matcher.match_samples(vector.repeat(8, axis=0))
    assert match.accepted.person_id == 1
    assert match.threshold == pytest.approx(matcher.match_samples(vector).threshold)


def test_two_people_at_the_same_distance_are_not_accepted():
    matcher = build_matcher(make_enrolled_set(1), make_enrolled_set(2, face_id=1))
    match = matcher.match_samples(make_probe_vectors(1))
    assert match.distance < match.threshold
    assert match.accepted is None


def test_a_persons_second_set_needs_no_margin():
    second_set = make_enrolled_set(1, cache_key="second")
    matcher = build_matcher(make_enrolled_set(1), second_set, make_enrolled_set(2))
    match = matcher.match_samples(make_probe_vectors(1))
    assert match.accepted.person_id == 1
    assert [candidate.person_id for candidate in match.candidates] == [1, 2]


def test_the_threshold_depends_on_the_set_count():
    enrolled_sets = [make_enrolled_set(1, cache_key=str(index)) for index in range(10)]
    one, ten = (
        build_matcher(*enrolled_sets[:count]).match_samples(make_probe_vectors(1))
        for count in (1, 10)
    )
    assert ten.threshold < one.threshold


def test_matchers_with_different_thresholds_share_an_index():
    matcher = build_matcher()
    strict = dataclasses.replace(matcher, threshold_model=ThresholdModel(fixed_threshold=1e-6))
    matcher.index.update_gallery((make_enrolled_set(1),))
    assert matcher.match_samples(make_probe_vectors(1)).accepted.person_id == 1
    match = strict.match_samples(make_probe_vectors(1))
    assert (match.candidates[0].person_id, match.level) == (1, MatchLevel.NONE)


def test_a_gallery_update_applies_names_and_fits_only_new_keys(neural_plugins, monkeypatch):
    matcher = build_matcher(make_enrolled_set(1), make_enrolled_set(2))
    version, fitted, fit_set = matcher.index.version, [], neural_plugins.set_model.fit
    monkeypatch.setattr(
        type(neural_plugins.set_model),
        "fit",
        lambda _, vectors: fitted.append(vectors) or fit_set(vectors),
    )
    matcher.index.update_gallery((make_enrolled_set(1, name="Renamed"), make_enrolled_set(3)))
    assert len(fitted) == 1
    assert matcher.index.version > version
    assert matcher.index.names == {1: "Renamed", 3: "P3"}
    assert matcher.match_samples(make_probe_vectors(1)).accepted.name == "Renamed"
    assert matcher.match_samples(make_probe_vectors(2)).accepted is None


def test_a_probe_is_matched_again_only_after_a_change():
    matcher = build_matcher(make_enrolled_set(2))
    probe_matcher = ProbeMatcher(matcher)
    samples = tuple(Sample(None, vector, 0.8, 0.0) for vector in make_probe_vectors(1))
    first = probe_matcher.update_match("a", samples, is_identified=False)
    assert probe_matcher.update_match("a", samples, is_identified=False) is first
    assert probe_matcher.update_match("a", samples[1:], is_identified=False).match.sample_count == 3
    matcher.index.update_gallery((make_enrolled_set(1),))
    assert probe_matcher.update_match("a", samples[1:], is_identified=False).match.accepted


@pytest.mark.parametrize(
    ("is_best_so_far", "is_identified", "expected_count"),
    [(True, False, 1), (False, False, 5), (True, True, 5)],
)
def test_a_better_sample_that_matches_alone_replaces_the_probe(
    is_best_so_far, is_identified, expected_count
):
    poor = [Sample(None, vector, 0.3, 0.0) for vector in make_probe_vectors(7)]
    better = Sample(None, make_probe_vectors(1, 1)[0], 0.9, 1.0, is_best_so_far=is_best_so_far)
    probe_matcher = ProbeMatcher(build_matcher(make_enrolled_set(1)))
    result = probe_matcher.update_match("a", (*poor, better), is_identified)
    assert (len(result.samples), result.samples[-1]) == (expected_count, better)
