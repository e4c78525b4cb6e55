"""The journal's tables, and the conversion between events and rows."""

import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from streamrec.store.database import Row
from streamrec.wire import codec
from streamrec.wire.events import Event, Forgotten
from streamrec.wire.tracks import summarise_tracks

SEQS_PER_SPAN = 1024
_COLUMN_KEYS = ("seq", "type", "time", "camera", "track", "person")
_NON_DETAIL_KEYS = {"v", "name", *_COLUMN_KEYS}
_PERSONAL_KEYS = {"name", "person", "distance", "threshold", "samples"}

# To change the tables, append a script. Never edit one that has shipped, even its comments.
MIGRATIONS = [
    """
    CREATE TABLE head (id TEXT NOT NULL, origin INTEGER NOT NULL, newest INTEGER NOT NULL);
    INSERT INTO head VALUES (lower(hex(randomblob(8))), 0, 0);

    CREATE TABLE events (
        seq INTEGER PRIMARY KEY,
        type TEXT NOT NULL,
        time REAL NOT NULL,
        camera TEXT NOT NULL,
        track TEXT,
        person INTEGER,
        name_id INTEGER,
        details BLOB NOT NULL -- the other fields, as a msgpack map
    );
    CREATE INDEX by_type ON events (type);
    CREATE INDEX by_camera ON events (camera);
    CREATE INDEX by_camera_and_type ON events (camera, type);
    CREATE INDEX by_track ON events (track);
    CREATE INDEX by_person ON events (person, seq, camera, type) WHERE person IS NOT NULL;

    -- Times nearly rise with seq, but cameras lag and clocks get set. So each run of 1024 seqs
    -- notes the times that it covers, which is far quicker to keep and to search than an index.
    CREATE TABLE spans (first INTEGER PRIMARY KEY, earliest REAL NOT NULL, latest REAL NOT NULL);

    -- Names stand apart, so that erasing one rewrites this small table and not the whole file.
    CREATE TABLE names (id INTEGER PRIMARY KEY, person INTEGER NOT NULL, name TEXT NOT NULL);
    CREATE INDEX names_by_person ON names (person);
    CREATE TABLE forgotten (person INTEGER PRIMARY KEY);

    CREATE TABLE open_tracks (
        camera TEXT, track TEXT, seq INTEGER NOT NULL, PRIMARY KEY (camera, track)
    ) WITHOUT ROWID;
    """,
    """
    -- Every event up to `seq` had been journalled by `time`. Events expire by these times.
    CREATE TABLE checkpoints (seq INTEGER PRIMARY KEY, time REAL NOT NULL);

    -- At most one row: a ClockState.
    CREATE TABLE clock_state (
        wall_time REAL NOT NULL,
        uptime REAL NOT NULL,
        boot_id TEXT NOT NULL,
        high_water_time REAL NOT NULL,
        trusted_seq INTEGER NOT NULL,
        pending_jumps TEXT NOT NULL -- JSON: [[size in seconds, seconds remaining], ...]
    );
    """,
]

# The subquery also compares `person`, because a forgotten person's name_id may be assigned again
# before that person's rows are anonymised.
SELECT_EVENTS = """
    SELECT seq, type, time, camera, track, person,
        (SELECT name FROM names WHERE id = name_id AND names.person = events.person), details
    FROM events
"""


def insert_events(
    connection: sqlite3.Connection, events: Iterable[Event], first_seq: int
) -> list[Event]:
    """Assign seqs from `first_seq`, and return the events as they are stored."""
    stored_events, rows = [], []
    for seq, unnumbered_event in enumerate(events, first_seq):
        event = replace(unnumbered_event, seq=seq)
        message, name_id = codec.to_map(event), None
        if "name" in message:
            name_id = _find_or_create_name_id(connection, message["person"], message["name"])
            if name_id is None:  # a worker identifies a forgotten person until its gallery updates
                message = anonymise_message(message)
                [event] = parse_events([message])
        stored_events.append(event)
        rows.append((*map(message.get, _COLUMN_KEYS), name_id, pack_details(message)))
    connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    _update_open_track_index(connection, stored_events)
    _update_spans(connection, stored_events)
    return stored_events


def pack_details(message: codec.Map) -> bytes:
    """Serialise the fields that have no column of their own."""
    return codec.pack_map(
        {key: value for key, value in message.items() if key not in _NON_DETAIL_KEYS}
    )


def anonymise_message(message: codec.Map) -> codec.Map:
    """Remove the personal fields. The seq is kept, so that subscribers see no gap."""
    anonymised = {key: value for key, value in message.items() if key not in _PERSONAL_KEYS}
    if anonymised["type"] == "identified":
        anonymised["type"] = "erased"
    if anonymised.get("outcome") == "identified":
        anonymised["outcome"] = "unclear"
    return anonymised


def decode_row(row: Row) -> codec.Map:
    """Convert a row of SELECT_EVENTS to a wire message."""
    seq, event_type, timestamp, camera, track_id, person_id, name, details = row
    message = {
        "v": codec.VERSION,
        "seq": seq,
        "type": event_type,
        "time": timestamp,
        "camera": camera,
    }
    if track_id is not None:
        message["track"] = track_id
    message.update(codec.unpack_map(details))
    if name is not None:
        message["name"] = name
    if person_id is not None:
        message["person"] = person_id
        if name is None and event_type != Forgotten.type:  # forgotten, but not yet rewritten
            return anonymise_message(message)
    return message


def parse_events(messages: Iterable[codec.Map]) -> list[Event]:
    """Convert messages to events, skipping those of an unknown type."""
    return [event for message in messages if (event := codec.from_map(message))]


def _update_open_track_index(connection: sqlite3.Connection, events: Iterable[Event]) -> None:
    """The table `open_tracks` maps each open track to the seq of its latest event."""
    tracks = summarise_tracks(events)
    connection.executemany(
        "DELETE FROM open_tracks WHERE camera = ? AND track = ?",
        [key for key, track in tracks.items() if not track.is_open],
    )
    connection.executemany(
        "REPLACE INTO open_tracks VALUES (?, ?, ?)",
        [(*key, track.seq) for key, track in tracks.items() if track.is_open],
    )


def _update_spans(connection: sqlite3.Connection, events: Iterable[Event]) -> None:
    """The table `spans` holds the range of timestamps in each block of SEQS_PER_SPAN seqs."""
    for span_index, span_events in groupby(events, lambda event: event.seq // SEQS_PER_SPAN):
        timestamps = [event.time for event in span_events]
        connection.execute(
            "INSERT INTO spans VALUES (?, ?, ?) ON CONFLICT (first) DO UPDATE SET"
            " earliest = min(earliest, excluded.earliest), latest = max(latest, excluded.latest)",
            (span_index * SEQS_PER_SPAN, min(timestamps), max(timestamps)),
        )


def _find_or_create_name_id(
    connection: sqlite3.Connection, person_id: int, name: str
) -> int | None:
    """Return None if the person has been forgotten."""
    parameters = (person_id, name)
    query = "SELECT id FROM names WHERE person = ? AND name = ?"
    if row := connection.execute(query, parameters).fetchone():
        return int(row[0])
    if connection.execute("SELECT 1 FROM forgotten WHERE person = ?", (person_id,)).fetchone():
        return None
    statement = "INSERT INTO names (person, name) VALUES (?, ?)"
    return connection.execute(statement, parameters).lastrowid
