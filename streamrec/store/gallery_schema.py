"""The gallery's tables. To change them, append a script. Never edit one that has shipped."""

MIGRATIONS = (
    """
    -- AUTOINCREMENT, so that no id is ever given out twice.
    CREATE TABLE people (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        folded TEXT NOT NULL UNIQUE,
        enrolled REAL NOT NULL
    );
    CREATE TABLE sets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        kind TEXT NOT NULL
    );
    CREATE INDEX sets_by_person ON sets (person);
    CREATE TABLE samples (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        set_id INTEGER NOT NULL REFERENCES sets ON DELETE CASCADE,
        source TEXT NOT NULL,
        detector TEXT NOT NULL,
        box TEXT NOT NULL,
        landmarks TEXT,
        score REAL NOT NULL,
        jpeg BLOB NOT NULL
    );
    CREATE INDEX samples_by_set ON samples (set_id);
    -- A cache. The vector is NULL where those plugins find no face in the crop.
    CREATE TABLE features (
        sample INTEGER NOT NULL REFERENCES samples ON DELETE CASCADE,
        fingerprint TEXT NOT NULL,
        vector BLOB,
        PRIMARY KEY (sample, fingerprint)
    );
    CREATE TABLE head (revision INTEGER NOT NULL, scrub_due INTEGER NOT NULL);
    INSERT INTO head VALUES (0, 0);
    """,
)
