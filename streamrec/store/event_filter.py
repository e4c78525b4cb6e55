"""A filter on the journal's events, and its translation to SQL."""

import json
import math
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass

from streamrec.store.journal_rows import SEQS_PER_SPAN

_IS_FORGOTTEN = "person IN (SELECT person FROM forgotten)"
_VISIBLE_TYPE = f"iif(type = 'identified' AND {_IS_FORGOTTEN}, 'erased', type)"


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    """An event must meet every condition. A field that is None matches all events."""

    since: float | None = None
    """Unix seconds, inclusive."""
    until: float | None = None
    """Unix seconds, exclusive."""
    person_id: int | None = None
    camera: str | None = None
    types: Collection[str] | None = None
    tracks: Collection[str] | None = None
    after_seq: int = 0
    before_seq: int = 2**63 - 1

    @property
    def index_hint(self) -> str:
        """The SQL clause for the most selective index. SQLite has no statistics to choose it by."""
        required_values_by_index: dict[str, list[object]] = {
            "by_track": [self.tracks],
            "by_person": [self.person_id],
            "by_camera_and_type": [self.camera, self.types],
            "by_camera": [self.camera],
            "by_type": [self.types],
        }
        for index_name, required_values in required_values_by_index.items():
            if None not in required_values:
                return f"INDEXED BY {index_name}"
        return "NOT INDEXED"

    def build_conditions(self) -> tuple[str, list[object]]:
        """Return an SQL expression on `events` and its parameters. It omits the seq bounds."""
        # Until a forgotten person's rows are anonymised, they must match as they will afterwards.
        stored_types = self.types
        if stored_types is not None and "erased" in stored_types:
            stored_types = [*stored_types, "identified"]
        parameters_by_condition = {
            "track IN (SELECT value FROM json_each(?))": _encode_json_array(self.tracks),
            f"person = ? AND (type = 'forgotten' OR NOT {_IS_FORGOTTEN})": self.person_id,
            "camera = ?": self.camera,
            "type IN (SELECT value FROM json_each(?))": _encode_json_array(stored_types),
            f"{_VISIBLE_TYPE} IN (SELECT value FROM json_each(?))": _encode_json_array(self.types),
            "time >= ?": self.since,
            "time < ?": self.until,
        }
        active = {sql: value for sql, value in parameters_by_condition.items() if value is not None}
        return " AND ".join(active) or "true", list(active.values())

    def find_seq_bounds(self, connection: sqlite3.Connection) -> tuple[int, int]:
        """Return exclusive lower and upper bounds on the seqs of the matching events."""
        if self.since is None and self.until is None:
            return self.after_seq, self.before_seq
        first_span_seq, last_span_seq = connection.execute(
            "SELECT min(first), max(first) FROM spans WHERE latest >= ? AND earliest < ?",
            (
                -math.inf if self.since is None else self.since,
                math.inf if self.until is None else self.until,
            ),
        ).fetchone()
        if first_span_seq is None:
            return 0, 0
        return (
            max(self.after_seq, first_span_seq - 1),
            min(self.before_seq, last_span_seq + SEQS_PER_SPAN),
        )


def _encode_json_array(values: Collection[str] | None) -> str | None:
    return None if values is None else json.dumps(list(values))
