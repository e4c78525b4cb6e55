"""The enrolled people, their face crops, and a cache of the crops' features."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import groupby

import numpy as np

from streamrec.api import Box, Vector
from streamrec.errors import StreamrecError
from streamrec.store.database import Store
from streamrec.store.erasure_log import ErasureLog
from streamrec.store.gallery_records import (
    Crop,
    EnrolledSet,
    GallerySnapshot,
    NewSample,
    NewSet,
    Person,
    SampleEntry,
    SetKind,
)
from streamrec.store.gallery_schema import MIGRATIONS
from streamrec.store.journal import Journal
from streamrec.store.names import casefold_name, normalise_name

# Values of the column `head.scrub_due`. A positive value is the revision of the latest deletion,
# and means that the file must be rewritten before the WAL is truncated.
_NO_SCRUB_DUE = 0
_WAL_TRUNCATION_DUE = -1

_VECTOR_DTYPE = "<f4"
_SELECT_PEOPLE = """
    SELECT id, name,
        (SELECT count(*) FROM sets WHERE person = people.id),
        (SELECT count(*) FROM sets JOIN samples ON set_id = sets.id WHERE person = people.id),
        enrolled
    FROM people
"""


class NotEnrolledError(StreamrecError):
    """The person or the sample is not in the gallery."""


class Gallery(Store):
    """Other processes may read and write the same gallery concurrently."""

    file_name = "gallery.db"
    migrations = MIGRATIONS
    repair_advice = "Restore a backup, or delete the file and enrol everyone again."

    # People

    def get_revision(self) -> int:
        """Return a counter that increases with each change to people or samples. Cheap to poll."""
        return self.database.query_integer("SELECT revision FROM head")

    def list_people(
        self, name_substring: str = "", limit: int | None = None, offset: int = 0
    ) -> list[Person]:
        """Sort by name, except that an exact match of `name_substring` comes first."""
        order = "folded != ?1, folded" if name_substring else "folded"
        rows = self.database.query_rows(
            f"{_SELECT_PEOPLE} WHERE instr(folded, ?1)"
            f" ORDER BY {order} LIMIT ifnull(?2, -1) OFFSET ?3",
            (casefold_name(name_substring), limit, offset),
        )
        return [Person(*row) for row in rows]

    def count_people(self, name_substring: str = "") -> int:
        query = "SELECT count(*) FROM people WHERE instr(folded, ?)"
        return self.database.query_integer(query, (casefold_name(name_substring),))

    def get_person(self, person_id: int) -> Person:
        rows = self.database.query_rows(f"{_SELECT_PEOPLE} WHERE id = ?", (person_id,))
        if not rows:
            raise NotEnrolledError("That person is not enrolled.")
        return Person(*rows[0])

    def find_person_by_name(self, name: str) -> Person | None:
        """Raise StreamrecError if `name` differs from an enrolled name only by case."""
        name = normalise_name(name)
        person = self._find_person_ignoring_case(name)
        if person and person.name != name:
            raise StreamrecError(
                f"{name!r} differs only by case from {person.name!r}, who is enrolled. "
                "Use that spelling, or another name."
            )
        return person

    def get_person_by_name(self, name: str) -> Person:
        if person := self.find_person_by_name(name):
            return person
        if not self.database.exists:
            hint = f"There is no gallery in {self.database.path.parent}."
        elif close_matches := get_close_matches(name, self.get_names().values(), n=1):
            hint = f"Did you mean {close_matches[0]!r}?"
        else:
            hint = "`streamrec people` lists the enrolled names."
        raise NotEnrolledError(f"Nobody called {name!r} is enrolled. {hint}")

    def rename_person(self, person_id: int, name: str) -> Person:
        name = normalise_name(name)
        with self._write_revision() as connection:
            other_person = self._find_person_ignoring_case(name)
            if other_person and other_person.id != person_id:
                raise StreamrecError(f"Someone else is already enrolled as {other_person.name!r}.")
            connection.execute(
                "UPDATE people SET name = ?, folded = ? WHERE id = ?",
                (name, casefold_name(name), person_id),
            )
            return self.get_person(person_id)

    def get_names(self) -> dict[int, str]:
        """Return the names by person id."""
        return dict(self.database.query_rows("SELECT id, name FROM people"))

    def get_enrolment_times(self) -> dict[int, float]:
        """Return Unix seconds by person id. The pair is unique across galleries; an id is not."""
        return dict(self.database.query_rows("SELECT id, enrolled FROM people"))

    def get_highest_person_id(self) -> int:
        """Return the highest id that was ever assigned, or 0."""
        query = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'people'"
        return self.database.query_integer(query)

    def is_unused(self) -> bool:
        """Return whether no person was ever enrolled."""
        return not self.get_highest_person_id()

    def remove_person(self, person_id: int) -> None:
        """Delete a person's name, crops and features. `scrub_files` then removes their bytes."""
        if self.database.query_rows("SELECT 1 FROM people WHERE id = ?", (person_id,)):
            with self._write_deletion() as connection:
                connection.execute("DELETE FROM people WHERE id = ?", (person_id,))

    def is_scrub_due(self) -> bool:
        return self._get_scrub_state() != _NO_SCRUB_DUE

    def scrub_files(self) -> None:
        """Remove every byte of deleted rows. After a StoreError, a later call resumes the work."""
        if (deletion_revision := self._get_scrub_state()) > 0:
            self.database.rewrite_file()
            self._replace_scrub_state(deletion_revision, _WAL_TRUNCATION_DUE)
        if self.is_scrub_due():
            self.database.truncate_wal()
            self._replace_scrub_state(_WAL_TRUNCATION_DUE, _NO_SCRUB_DUE)

    # Samples

    def add_samples(self, name: str, sets: Sequence[NewSet], fingerprint: str) -> Person:
        """Create the person if needed. Skip samples whose `source_digest` the person already has.

        `fingerprint` identifies the plugins that computed the samples' vectors.
        """
        name = normalise_name(name)
        with self._write_revision() as connection:
            if not self.find_person_by_name(name):
                row = (self._choose_person_id(), name, casefold_name(name), time.time())
                connection.execute("INSERT INTO people VALUES (?, ?, ?, ?)", row)
            person_id = self.get_person_by_name(name).id
            known_digests = self.get_source_digests(person_id)
            for new_set in sets:
                new_samples = [
                    sample
                    for sample in new_set.samples
                    if sample.source_digest not in known_digests
                ]
                if new_samples:
                    set_id = _find_or_create_set(connection, person_id, new_set.kind)
                    for sample in new_samples:
                        _insert_sample(connection, set_id, sample, fingerprint)
            return self.get_person(person_id)

    def get_source_digests(self, person_id: int) -> set[str]:
        """Return the digests of the photos and videos that the person was enrolled from."""
        query = "SELECT source FROM sets JOIN samples ON set_id = sets.id WHERE person = ?"
        return {digest for (digest,) in self.database.query_rows(query, (person_id,))}

    def list_samples(self, person_id: int) -> list[SampleEntry]:
        query = """
            SELECT samples.id, sets.id, kind FROM sets JOIN samples ON set_id = sets.id
            WHERE person = ? ORDER BY sets.id, samples.id
        """
        return [SampleEntry(*row) for row in self.database.query_rows(query, (person_id,))]

    def get_crop(self, sample_id: int) -> Crop:
        query = "SELECT jpeg, box, landmarks, score, detector FROM samples WHERE id = ?"
        rows = self.database.query_rows(query, (sample_id,))
        if not rows:
            raise NotEnrolledError("That sample is not in the gallery.")
        [(jpeg, box_json, landmarks_json, score, detector_fingerprint)] = rows
        landmarks = None if landmarks_json is None else np.array(json.loads(landmarks_json))
        return Crop(jpeg, Box(*json.loads(box_json)), landmarks, score, detector_fingerprint)

    def get_thumbnail(self, person_id: int) -> bytes:
        """Return the JPEG of the person's first sample, or b"" if the person has been removed."""
        query = "SELECT jpeg FROM sets JOIN samples ON set_id = sets.id WHERE person = ? LIMIT 1"
        return next((jpeg for (jpeg,) in self.database.query_rows(query, (person_id,))), b"")

    def remove_sample(self, person_id: int, sample_id: int) -> None:
        """Delete the sample's crop and features. `scrub_files` then removes their bytes."""
        with self._write_deletion() as connection:
            sample_ids = [sample.id for sample in self.list_samples(person_id)]
            if sample_id not in sample_ids:
                raise NotEnrolledError("That sample is not in the gallery.")
            if len(sample_ids) == 1:
                raise StreamrecError("That is the person's last sample. Forget the person instead.")
            connection.execute("DELETE FROM samples WHERE id = ?", (sample_id,))
            connection.execute(
                "DELETE FROM sets WHERE person = ? "
                "AND NOT EXISTS (SELECT 1 FROM samples WHERE set_id = sets.id)",
                (person_id,),
            )

    # The feature cache. A `person_id` of None selects all people.

    def read_snapshot(self, fingerprint: str, person_id: int | None = None) -> GallerySnapshot:
        """Return the sets, omitting each sample that has no cached vector for `fingerprint`."""
        query = f"""
            SELECT sets.id, person, name, samples.id, vector
            FROM sets CROSS JOIN people ON people.id = person
            CROSS JOIN samples ON set_id = sets.id
            CROSS JOIN features ON sample = samples.id AND fingerprint = :fingerprint
            WHERE vector IS NOT NULL AND {_build_person_condition(person_id)}
            ORDER BY sets.id, samples.id
        """
        with self.database.read_transaction() as connection:
            rows = connection.execute(query, {"fingerprint": fingerprint, "person_id": person_id})
            return tuple(
                _build_enrolled_set(fingerprint, owner_id, name, [row[3:] for row in set_rows])
                for (_, owner_id, name), set_rows in groupby(rows, key=lambda row: row[:3])
            )

    def has_uncached_samples(self, fingerprint: str) -> bool:
        return bool(self.list_uncached_sample_ids(fingerprint))

    def list_uncached_sample_ids(self, fingerprint: str, person_id: int | None = None) -> list[int]:
        query = f"""
            SELECT samples.id FROM sets CROSS JOIN samples ON set_id = sets.id
            WHERE {_build_person_condition(person_id)} AND NOT EXISTS
                (SELECT 1 FROM features WHERE sample = samples.id AND fingerprint = :fingerprint)
        """
        rows = self.database.query_rows(query, {"fingerprint": fingerprint, "person_id": person_id})
        return [sample_id for (sample_id,) in rows]

    def cache_features(self, fingerprint: str, vectors: Mapping[int, Vector | None]) -> None:
        """Store vectors by sample id, skipping removed samples. None means no face was found."""
        with self.database.write_transaction() as connection:
            for sample_id, vector in vectors.items():
                _insert_features(connection, sample_id, fingerprint, vector)

    def _choose_person_id(self) -> int | None:
        """Return None to let SQLite choose. A new gallery starts above the other stores' ids."""
        if not self.is_unused():
            return None
        state_directory = self.database.path.parent
        with (
            Journal(state_directory) as journal,
            ErasureLog(state_directory, "existing") as erasure_log,
        ):
            return max(journal.get_highest_person_id(), erasure_log.get_highest_person_id()) + 1

    def _get_scrub_state(self) -> int:
        return self.database.query_integer("SELECT scrub_due FROM head")

    def _replace_scrub_state(self, expected_state: int, new_state: int) -> None:
        """Compare and swap, so that a concurrent deletion keeps its scrub due."""
        with self.database.write_transaction() as connection:
            connection.execute(
                "UPDATE head SET scrub_due = ? WHERE scrub_due = ?", (new_state, expected_state)
            )

    def _find_person_ignoring_case(self, name: str) -> Person | None:
        query = f"{_SELECT_PEOPLE} WHERE folded = ?"
        rows = self.database.query_rows(query, (casefold_name(name),))
        return Person(*rows[0]) if rows else None

    @contextmanager
    def _write_revision(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction that increments the revision."""
        with self.database.write_transaction() as connection:
            yield connection
            connection.execute("UPDATE head SET revision = revision + 1")

    @contextmanager
    def _write_deletion(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction that increments the revision and makes a scrub due."""
        with self._write_revision() as connection:
            yield connection
            connection.execute("UPDATE head SET scrub_due = revision + 1")


def _build_person_condition(person_id: int | None) -> str:
    return "TRUE" if person_id is None else "person = :person_id"


def _find_or_create_set(connection: sqlite3.Connection, person_id: int, kind: SetKind) -> int:
    """Return the set's id. Only a set of photos is ever extended."""
    if kind == "photos":
        query = "SELECT id FROM sets WHERE person = ? AND kind = 'photos'"
        if row := connection.execute(query, (person_id,)).fetchone():
            return int(row[0])
    statement = "INSERT INTO sets (person, kind) VALUES (?, ?) RETURNING id"
    return int(connection.execute(statement, (person_id, kind)).fetchone()[0])


def _insert_sample(
    connection: sqlite3.Connection, set_id: int, sample: NewSample, fingerprint: str
) -> None:
    crop = sample.crop
    (sample_id,) = connection.execute(
        "INSERT INTO samples (set_id, source, detector, box, landmarks, score, jpeg) "
        "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
        (
            set_id,
            sample.source_digest,
            crop.detector_fingerprint,
            json.dumps(crop.box),
            None if crop.landmarks is None else json.dumps(crop.landmarks.tolist()),
            crop.score,
            crop.jpeg,
        ),
    ).fetchone()
    _insert_features(connection, sample_id, fingerprint, sample.vector)


def _insert_features(
    connection: sqlite3.Connection, sample_id: int, fingerprint: str, vector: Vector | None
) -> None:
    connection.execute(
        "INSERT OR IGNORE INTO features SELECT id, ?, ? FROM samples WHERE id = ?",
        (
            fingerprint,
            None if vector is None else vector.astype(_VECTOR_DTYPE).tobytes(),
            sample_id,
        ),
    )


def _build_enrolled_set(
    fingerprint: str, person_id: int, name: str, rows: Sequence[tuple[int, bytes]]
) -> EnrolledSet:
    sample_ids, packed_vectors = zip(*rows, strict=True)
    samples = np.frombuffer(b"".join(packed_vectors), _VECTOR_DTYPE).reshape(len(rows), -1)
    return EnrolledSet(f"{fingerprint}{sample_ids}", person_id, name, samples)
