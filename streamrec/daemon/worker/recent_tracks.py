"""A worker's cache of ended tracks, for the console. It is bounded, and never written to disk."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from streamrec.daemon.recent_track import FaceCrop, NearestPerson, RecentTrack
from streamrec.imaging.frame import FrameTimestamp
from streamrec.imaging.image_io import encode_jpeg
from streamrec.recognition.matcher import MatchLevel
from streamrec.recognition.probe_set import Sample
from streamrec.recognition.track_snapshot import TrackSnapshot

DEFAULT_MAX_BYTES = 32 * 2**20
DEFAULT_MAX_TRACK_COUNT = 1000


class _CacheEntry(NamedTuple):
    track: RecentTrack
    plausible_person_id: int | None
    """The enrolled person whose face this may be, even if the track was never named."""
    ended_at: float
    byte_count: int


class RecentTrackCache:
    """Evicts the oldest tracks first. `max_bytes` limits the total size of the JPEG crops."""

    def __init__(
        self,
        max_bytes: int = DEFAULT_MAX_BYTES,
        max_track_count: int = DEFAULT_MAX_TRACK_COUNT,
        get_time: Callable[[], float] = time.monotonic,
    ) -> None:
        self.retention_seconds = 0.0
        """0 disables the cache, and hides open tracks too."""
        self._max_bytes = max_bytes
        self._max_track_count = max_track_count
        self._get_time = get_time
        self._entries: deque[_CacheEntry] = deque()
        self._byte_count = 0
        self._hidden_track_ids: set[str] = set()

    def add_track(self, camera: str, snapshot: TrackSnapshot, timestamp: FrameTimestamp) -> None:
        """Cache a track that has ended."""
        if self.can_show(snapshot):
            track = build_recent_track(camera, snapshot, timestamp, is_live=False)
            byte_count = sum(len(crop.jpeg) for crop in track.samples)
            person_id = _get_plausible_person_id(snapshot)
            self._entries.append(_CacheEntry(track, person_id, self._get_time(), byte_count))
            self._byte_count += byte_count
            self.evict_tracks()
        self._hidden_track_ids.discard(snapshot.track_id)

    def can_show(self, snapshot: TrackSnapshot) -> bool:
        return self.retention_seconds > 0 and snapshot.track_id not in self._hidden_track_ids

    def find_track(self, track_id: str) -> RecentTrack | None:
        tracks = (entry.track for entry in self._entries)
        return next((track for track in tracks if track.track_id == track_id), None)

    def evict_tracks(self) -> None:
        cutoff_time = self._get_time() - self.retention_seconds
        while self._entries and (
            self._entries[0].ended_at <= cutoff_time
            or self._byte_count > self._max_bytes
            or len(self._entries) > self._max_track_count
        ):
            self._byte_count -= self._entries.popleft().byte_count

    def forget_people(
        self, names_by_id: Mapping[int, str], open_tracks: Iterable[TrackSnapshot]
    ) -> None:
        """Delete these people's cached tracks, and permanently hide theirs in `open_tracks`."""
        names = set(names_by_id.values())
        self._hidden_track_ids |= {
            snapshot.track_id
            for snapshot in open_tracks
            if _get_plausible_person_id(snapshot) in names_by_id or snapshot.name in names
        }
        self._entries = deque(
            entry
            for entry in self._entries
            if entry.plausible_person_id not in names_by_id and entry.track.name not in names
        )
        self._byte_count = sum(entry.byte_count for entry in self._entries)

    def rename_people(self, old_names: Mapping[int, str], new_names: Mapping[int, str]) -> None:
        """Update the cached names. Both mappings are by person id, and cover the whole gallery."""
        replacements: dict[str | None, str | None] = {
            old_name: new_names.get(person_id) for person_id, old_name in old_names.items()
        }

        def rename_track(track: RecentTrack) -> RecentTrack:
            updated_track = update_neighbour_names(track, new_names)
            return replace(updated_track, name=replacements.get(track.name))

        self._entries = deque(
            entry._replace(track=rename_track(entry.track)) for entry in self._entries
        )


def build_recent_track(
    camera: str, snapshot: TrackSnapshot, timestamp: FrameTimestamp, *, is_live: bool
) -> RecentTrack:
    """`timestamp`, of any recent frame, gives the offset from stream time to Unix time."""
    time_offset = timestamp.wall_time - timestamp.stream_time
    samples = sorted(snapshot.samples, key=lambda sample: -sample.quality_score)
    candidates = snapshot.match.candidates if snapshot.match else ()
    return RecentTrack(
        track_id=snapshot.track_id,
        camera=camera,
        is_live=is_live,
        started_at=time_offset + snapshot.first_seen,
        last_seen_at=time_offset + snapshot.last_seen,
        zone=snapshot.zone,
        outcome=snapshot.outcome,
        name=snapshot.name,
        nearest_people=tuple(
            NearestPerson(candidate.person_id, candidate.name, candidate.distance)
            for candidate in candidates
        ),
        threshold=snapshot.match.threshold if snapshot.match and candidates else None,
        samples=tuple(map(_encode_crop, samples)),
    )


def update_neighbour_names(track: RecentTrack, names_by_id: Mapping[int, str]) -> RecentTrack:
    """Return `track` with current names in `nearest_people`, omitting anyone no longer enrolled."""
    nearest_people = tuple(
        replace(person, name=names_by_id[person.person_id])
        for person in track.nearest_people
        if person.person_id in names_by_id
    )
    return replace(track, nearest_people=nearest_people)


def _get_plausible_person_id(snapshot: TrackSnapshot) -> int | None:
    match = snapshot.match
    return match.candidates[0].person_id if match and match.level >= MatchLevel.PLAUSIBLE else None


def _encode_crop(sample: Sample) -> FaceCrop:
    face = sample.face
    x, y, width, height = map(float, face.box)
    landmarks = None if face.landmarks is None else face.landmarks.tolist()
    return FaceCrop(encode_jpeg(face.image), (x, y, width, height), landmarks, float(face.score))
