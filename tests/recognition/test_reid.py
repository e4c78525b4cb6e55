from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.recognition.feedback import NO_FEEDBACK, IdentityStatus, RecognitionFeedback
from streamrec.recognition.matcher import MatchLevel
from streamrec.recognition.reid import (
    AppearanceVerifier,
    MergeTracks,
    ReidParameters,
    RestartTrack,
    SplitTrack,
    UpdateProbe,
)
from streamrec.tracking.tracker import TrackState
from tests.recognition.builders import make_probe, make_sample, make_track

# A sample needs 0.3 with a new probe, 0.4 with a full one, and 0.6 with an identified one.
FEATURES = SimpleNamespace(same_face=0.3, same_person=0.5, same_view=0.9)
VERIFIER = AppearanceVerifier(FEATURES, ReidParameters())
UNKNOWN = RecognitionFeedback(IdentityStatus.UNKNOWN)


def make_identified_feedback(level=MatchLevel.NONE):
    return RecognitionFeedback(IdentityStatus.IDENTIFIED, verify_identity=lambda samples: level)


def is_inlier(sample, feedback=NO_FEEDBACK, sample_count=3):
    command = VERIFIER.assign_sample(make_track(probe=make_probe(sample_count)), sample, feedback)
    assert isinstance(command, UpdateProbe)
    return sample not in command.probe.outliers


@pytest.mark.parametrize(
    ("feedback", "sample_count", "min_cosine"),
    [(NO_FEEDBACK, 1, 0.3), (NO_FEEDBACK, 3, 0.4), (make_identified_feedback(), 3, 0.6)],
)
def test_an_inlier_needs_a_higher_cosine_as_more_depends_on_it(feedback, sample_count, min_cosine):
    assert is_inlier(make_sample(min_cosine + 0.01), feedback, sample_count)
    assert not is_inlier(make_sample(min_cosine - 0.01), feedback, sample_count)


@pytest.mark.parametrize("level", MatchLevel)
def test_after_a_discontinuity_a_borderline_sample_must_match_the_gallery(level):
    feedback = make_identified_feedback(level)
    borderline = make_sample(0.65, follows_discontinuity=True)
    assert is_inlier(borderline, feedback) == (level >= MatchLevel.WITHIN_THRESHOLD)
    assert is_inlier(make_sample(0.75, follows_discontinuity=True), feedback)


def test_an_inlier_discards_the_outliers():
    track = make_track(probe=make_probe(outlier_count=2))
    assert VERIFIER.assign_sample(track, make_sample(), NO_FEEDBACK).probe.outliers == ()


@pytest.mark.parametrize("feedback", [UNKNOWN, make_identified_feedback()])
def test_the_third_outlier_splits_a_decided_track(feedback):
    track, sample = make_track(probe=make_probe(outlier_count=2)), make_sample(0.0)
    command = VERIFIER.assign_sample(track, sample, feedback)
    assert isinstance(command, SplitTrack)
    assert (command.probe.samples, command.probe.outliers) == (track.probe.samples, ())
    assert command.successor_probe.samples == (*track.probe.outliers, sample)


@pytest.mark.parametrize(
    ("keeps_undecided_tracks", "state", "expected"),
    [
        (False, TrackState.ACTIVE, RestartTrack),
        (True, TrackState.ACTIVE, SplitTrack),
        (True, TrackState.TENTATIVE, RestartTrack),
    ],
)
def test_the_third_outlier_on_an_undecided_track(keeps_undecided_tracks, state, expected):
    parameters = ReidParameters(keeps_undecided_tracks=keeps_undecided_tracks)
    track = make_track(state=state, probe=make_probe(outlier_count=2))
    verifier = AppearanceVerifier(FEATURES, parameters)
    assert isinstance(verifier.assign_sample(track, make_sample(0.0), NO_FEEDBACK), expected)


@pytest.mark.parametrize(
    ("level", "follows_discontinuity", "expected"),
    [
        (MatchLevel.PLAUSIBLE, False, UpdateProbe),
        (MatchLevel.WITHIN_THRESHOLD, True, SplitTrack),
        (MatchLevel.ACCEPTED, True, UpdateProbe),
    ],
)
def test_outliers_that_match_the_same_person_join_the_probe(level, follows_discontinuity, expected):
    track = make_track(probe=make_probe(outlier_count=2))
    sample = make_sample(0.0, follows_discontinuity=follows_discontinuity)
    command = VERIFIER.assign_sample(track, sample, make_identified_feedback(level))
    assert isinstance(command, expected)
    assert command.probe.outliers == ()


def make_tentative_track(track_id, cosine):
    return make_track(track_id, TrackState.TENTATIVE, make_probe(1, cosine=cosine))


@pytest.mark.parametrize(
    ("state", "cosine", "is_merged"),
    [
        (TrackState.LOST, 0.51, True),
        (TrackState.LOST, 0.49, False),
        (TrackState.REPLACED, 0.51, True),
        (TrackState.ACTIVE, 1.0, False),
    ],
)
def test_a_tentative_track_merges_into_a_similar_missing_one(state, cosine, is_merged):
    tracks = [make_track("old", state), make_tentative_track("new", cosine)]
    assert list(VERIFIER.find_merges(tracks, {})) == [MergeTracks("old", "new")] * is_merged


def test_a_merge_into_an_identified_track_needs_the_gallerys_agreement():
    tracks = [make_track("old", TrackState.LOST), make_tentative_track("new", 0.65)]
    assert not list(VERIFIER.find_merges(tracks, {"old": make_identified_feedback()}))
    feedback = {"old": make_identified_feedback(MatchLevel.WITHIN_THRESHOLD)}
    assert list(VERIFIER.find_merges(tracks, feedback)) == [MergeTracks("old", "new")]


def test_the_most_similar_lost_track_is_chosen():
    tracks = [
        make_track("far", TrackState.LOST, make_probe(cosine=0.7)),
        make_track("near", TrackState.LOST),
        make_tentative_track("new", 1.0),
    ]
    assert list(VERIFIER.find_merges(tracks, {})) == [MergeTracks("near", "new")]


@given(st.lists(st.floats(0, 1), max_size=5), st.lists(st.floats(0, 1), max_size=5))
def test_no_track_is_in_two_merges(lost_cosines, tentative_cosines):
    tracks = [
        make_track(f"lost {index}", TrackState.LOST, make_probe(cosine=cosine))
        for index, cosine in enumerate(lost_cosines)
    ] + [
        make_tentative_track(f"new {index}", cosine)
        for index, cosine in enumerate(tentative_cosines)
    ]
    merges = list(VERIFIER.find_merges(tracks, {}))
    track_ids = {merge.lost_id for merge in merges} | {merge.tentative_id for merge in merges}
    assert len(track_ids) == 2 * len(merges)
