"""The identity state machine, on synthetic matches."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.recognition.decision import (
    DecisionParameters,
    DecisionPolicy,
    EndTrack,
    Identify,
    ReportUnknown,
    Retract,
    RetractionReason,
)
from streamrec.recognition.feedback import IdentityStatus
from streamrec.recognition.gallery_index import Candidate
from streamrec.recognition.matcher import Match, MatchLevel
from streamrec.tracking.tracker import TrackState
from tests.recognition.builders import make_probe, make_track

UNDECIDED, UNKNOWN, IDENTIFIED = IdentityStatus
NAMES = {1: "P1", 2: "P2"}


def make_match(level=MatchLevel.ACCEPTED, person_id=1, distance=0.5):
    return Match((Candidate(person_id, NAMES[person_id], distance),), 0.8, 3, level)


@pytest.fixture
def policy():
    return DecisionPolicy(DecisionParameters())


@pytest.fixture
def identified_track(policy):
    sampled = make_track()
    policy.decide_tracks([sampled], {"a": make_match()})
    return sampled.track


def test_an_accepted_match_identifies_a_track_once(policy):
    sampled, match = make_track(), make_match()
    assert policy.decide_tracks([sampled], {"a": match}) == [
        Identify(sampled.track, match.accepted, match)
    ]
    assert policy.get_state("a").outcome == "identified"
    assert policy.decide_tracks([sampled], {"a": match}) == []


@pytest.mark.parametrize(
    "sampled",
    [
        make_track(state=TrackState.TENTATIVE),
        make_track(state=TrackState.LOST),
        make_track(probe=make_probe(outlier_count=1)),
        make_track(needs_verification=True),
    ],
    ids=["tentative", "lost", "outliers", "unverified"],
)
def test_a_track_whose_current_face_is_unverified_is_not_identified(policy, sampled):
    assert policy.decide_tracks([sampled], {"a": make_match()}) == []


@pytest.mark.parametrize(
    ("level", "min_evidence_seconds"),
    [(MatchLevel.NONE, 0.55), (MatchLevel.PLAUSIBLE, 2.0), (MatchLevel.WITHIN_THRESHOLD, 2.0)],
)
def test_unknown_needs_samples_and_evidence_and_is_reported_once(
    policy, level, min_evidence_seconds
):
    def decide(**fields):
        return policy.decide_tracks([make_track(**fields)], {"a": make_match(level)})

    assert decide(evidence_seconds=min_evidence_seconds - 0.01) == []
    assert decide(evidence_seconds=10, probe=make_probe(2)) == []
    (decision,) = decide(evidence_seconds=min_evidence_seconds)
    assert (type(decision), decision.sample_count) == (ReportUnknown, 3)
    assert decide(evidence_seconds=10) == []


@pytest.mark.parametrize(
    ("match", "is_retracted"),
    [
        (make_match(MatchLevel.PLAUSIBLE), False),
        (make_match(MatchLevel.NONE), True),
        (make_match(person_id=2), True),
    ],
)
def test_a_name_holds_while_its_person_is_nearest_and_plausible(
    policy, identified_track, match, is_retracted
):
    reasons = [decision.reason for decision in policy.review_match(identified_track, match)]
    assert reasons == ["the face no longer matches"] * is_retracted
    assert policy.get_state("a").status is (UNDECIDED if is_retracted else IDENTIFIED)


def test_a_rename_retracts_the_old_name(policy, identified_track):
    assert policy.review_name(identified_track, NAMES) == []
    (decision,) = policy.review_name(identified_track, {1: "New"})
    assert (decision.reason, decision.person.name) == ("the person was renamed", "P1")


def test_the_retraction_of_a_forgotten_person_has_no_name(policy, identified_track):
    (decision,) = policy.review_name(identified_track, {})
    assert (decision.reason, decision.person) == ("the person was forgotten", None)


def test_a_track_does_not_end_with_a_forgotten_name(policy, identified_track):
    assert policy.conclude_track(make_track(), make_match(), NAMES) == []
    assert policy.conclude_track(make_track(), make_match(), {}) == [
        Retract(identified_track, RetractionReason.FORGOTTEN, None)
    ]


@pytest.mark.parametrize(
    ("level", "evidence_seconds", "expected"),
    [
        (MatchLevel.NONE, 0.12, "unknown"),
        (MatchLevel.NONE, 0.11, "unclear"),
        (MatchLevel.PLAUSIBLE, 10, "unclear"),
    ],
)
def test_an_ended_track_needs_less_evidence_for_unknown(policy, level, evidence_seconds, expected):
    sampled = make_track(probe=make_probe(2), evidence_seconds=evidence_seconds)
    policy.conclude_track(sampled, make_match(level), NAMES)
    assert policy.get_state("a").outcome == expected


def test_of_two_concurrent_tracks_the_nearer_is_identified(policy):
    matches = {"a": make_match(distance=0.5), "b": make_match(distance=0.49)}
    (decision,) = policy.decide_tracks([make_track("a"), make_track("b")], matches)
    assert decision.track.id == "b"


@pytest.mark.usefixtures("identified_track")
def test_only_a_clearly_nearer_track_takes_a_name_over(policy):
    def decide(distance):
        matches = {"a": make_match(distance=0.5), "b": make_match(distance=distance)}
        return policy.decide_tracks([make_track("a"), make_track("b")], matches)

    assert decide(0.46) == []
    retraction, identification = decide(0.44)
    assert (retraction.track.id, retraction.reason) == ("a", "another face matches better")
    assert identification.track.id == "b"


@pytest.mark.usefixtures("identified_track")
def test_a_later_track_of_the_same_person_ends_the_lost_one(policy):
    tracks = [make_track("a", TrackState.LOST), make_track("b", seen=(2.0, 2.3))]
    decisions = policy.decide_tracks(tracks, {"a": make_match(), "b": make_match(distance=0.7)})
    assert [(type(decision), decision.track.id) for decision in decisions] == [
        (EndTrack, "a"),
        (Identify, "b"),
    ]


MATCHES = st.builds(
    make_match, st.sampled_from(MatchLevel), st.sampled_from([1, 2]), st.floats(0.1, 1)
)
TRANSITIONS = {
    Identify: ({UNDECIDED, UNKNOWN}, IDENTIFIED),
    ReportUnknown: ({UNDECIDED}, UNKNOWN),
    Retract: ({IDENTIFIED}, UNDECIDED),
}


@given(st.lists(st.tuples(st.tuples(MATCHES, MATCHES, MATCHES), st.floats(0, 3)), max_size=30))
def test_the_decisions_describe_every_transition_and_no_person_has_two_tracks(frames):
    policy, statuses = DecisionPolicy(DecisionParameters()), dict.fromkeys("abc", UNDECIDED)
    for frame_matches, evidence_seconds in frames:
        matches = dict(zip("abc", frame_matches, strict=True))
        tracks = [make_track(track_id, evidence_seconds=evidence_seconds) for track_id in "abc"]
        decisions = []
        for track, _, _ in tracks:
            decisions += policy.review_match(track, matches[track.id])
        for decision in decisions + policy.decide_tracks(tracks, matches):
            allowed_statuses, new_status = TRANSITIONS[type(decision)]
            assert statuses[decision.track.id] in allowed_statuses
            statuses[decision.track.id] = new_status
        states = {track_id: policy.get_state(track_id) for track_id in "abc"}
        assert {track_id: state.status for track_id, state in states.items()} == statuses
        person_ids = [state.person.person_id for state in states.values() if state.person]
        assert len(person_ids) == len(set(person_ids)) == [*statuses.values()].count(IDENTIFIED)
