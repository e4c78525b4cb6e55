from types import SimpleNamespace

import numpy as np
import pytest

from streamrec.api import Box, Face
from streamrec.daemon.worker.recent_tracks import RecentTrackCache, build_recent_track
from streamrec.imaging.frame import FrameTimestamp
from streamrec.recognition.gallery_index import Candidate
from streamrec.recognition.matcher import Match, MatchLevel
from streamrec.recognition.probe_set import Sample
from streamrec.recognition.track_snapshot import TrackSnapshot

RETENTION_SECONDS = 600


def make_sample(quality_score=1.0):
    """The face's detection score equals `quality_score`, which identifies its crop."""
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    return Sample(Face(noise, Box(8, 8, 48, 48), None, quality_score), np.ones(4), quality_score, 0)


def make_match(level):
    candidates = Candidate(1, "ORL 5", 0.9), Candidate(2, "ORL 6", 1.2)
    return Match(candidates, threshold=0.8, sample_count=3, level=level)


def make_snapshot(track_id, name=None, match=None, samples=None):
    return TrackSnapshot(
        track_id=track_id,
        box=Box(0, 0, 9, 9),
        zone=None,
        is_visible=True,
        first_seen=2,
        last_seen=5,
        outcome="identified" if name else "unknown",
        name=name,
        samples=samples or (make_sample(),),
        match=match,
    )


def create_cache(**options):
    cache = RecentTrackCache(**options)
    cache.retention_seconds = RETENTION_SECONDS
    return cache


def add_tracks(cache, *snapshots):
    for snapshot in snapshots:
        cache.add_track("door", snapshot, FrameTimestamp())


def list_cached_ids(cache, track_ids):
    return [track_id for track_id in track_ids if cache.find_track(track_id)]


def test_oldest_tracks_are_evicted_beyond_max_bytes():
    cache, track_ids = create_cache(max_bytes=50_000), list(map(str, range(100)))
    add_tracks(cache, *map(make_snapshot, track_ids))
    tracks = list(filter(None, map(cache.find_track, track_ids)))
    assert 40_000 < sum(len(track.samples[0].jpeg) for track in tracks) <= 50_000
    assert tracks[-1].track_id == "99"


def test_oldest_tracks_are_evicted_beyond_max_track_count():
    cache = create_cache(max_track_count=2)
    add_tracks(cache, *map(make_snapshot, "abc"))
    assert list_cached_ids(cache, "abc") == ["b", "c"]


def test_tracks_are_evicted_after_retention_seconds():
    clock = SimpleNamespace(time=0)
    cache = create_cache(get_time=lambda: clock.time)
    add_tracks(cache, make_snapshot("a"))
    clock.time = 1
    add_tracks(cache, make_snapshot("b"))
    clock.time = RETENTION_SECONDS
    cache.evict_tracks()
    assert list_cached_ids(cache, "ab") == ["b"]


def test_zero_retention_evicts_and_hides_every_track():
    cache = create_cache()
    add_tracks(cache, make_snapshot("a"))
    cache.retention_seconds = 0
    cache.evict_tracks()
    assert cache.find_track("a") is None
    assert not cache.can_show(make_snapshot("b"))


@pytest.fixture
def snapshots():
    """The first two belong to person 1."""
    return [
        make_snapshot("named", "ORL 5"),
        make_snapshot("plausible", match=make_match(MatchLevel.PLAUSIBLE)),
        make_snapshot("implausible", match=make_match(MatchLevel.NONE)),
        make_snapshot("unmatched"),
    ]


def test_forgetting_a_person_deletes_their_cached_tracks(snapshots):
    cache = create_cache()
    add_tracks(cache, *snapshots)
    cache.forget_people({1: "ORL 5"}, [])
    track_ids = [snapshot.track_id for snapshot in snapshots]
    assert list_cached_ids(cache, track_ids) == ["implausible", "unmatched"]


def test_open_tracks_of_a_forgotten_person_are_hidden_and_never_cached(snapshots):
    cache = create_cache()
    cache.forget_people({1: "ORL 5"}, snapshots)
    assert list(map(cache.can_show, snapshots)) == [False, False, True, True]
    track_ids = [snapshot.track_id for snapshot in snapshots]
    add_tracks(cache, *map(make_snapshot, track_ids))  # by their end, they match nobody
    assert list_cached_ids(cache, track_ids) == ["implausible", "unmatched"]


def test_renaming_updates_the_track_and_its_nearest_people():
    cache = create_cache()
    add_tracks(cache, make_snapshot("a", "ORL 5", make_match(MatchLevel.PLAUSIBLE)))
    cache.rename_people({1: "ORL 5", 2: "ORL 6"}, {1: "ORL five"})
    track = cache.find_track("a")
    assert track.name == "ORL five"
    assert [person.name for person in track.nearest_people] == ["ORL five"]


def test_recent_track_has_unix_times_and_the_best_sample_first():
    snapshot = make_snapshot("a", samples=tuple(map(make_sample, (0.5, 0.9, 0.7))))
    timestamp = FrameTimestamp(stream_time=10, wall_time=1010)
    track = build_recent_track("door", snapshot, timestamp, is_live=True)
    assert (track.started_at, track.last_seen_at) == (1002, 1005)
    assert [crop.score for crop in track.samples] == [0.9, 0.7, 0.5]
