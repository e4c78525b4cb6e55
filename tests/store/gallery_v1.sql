-- A gallery as version 1 wrote it. Never edit this: later migrations must open it.
PRAGMA user_version = 1;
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
CREATE TABLE features (
    sample INTEGER NOT NULL REFERENCES samples ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    vector BLOB,
    PRIMARY KEY (sample, fingerprint)
);
CREATE TABLE head (revision INTEGER NOT NULL, scrub_due INTEGER NOT NULL);
INSERT INTO head VALUES (0, 0);
INSERT INTO people VALUES (2, 'Zoë', 'zoe' || char(776), 1700000000.0);
UPDATE sqlite_sequence SET seq = 3 WHERE name = 'people';
INSERT INTO sets VALUES (3, 2, 'photos');
INSERT INTO samples VALUES (5, 3, 'digest', 'detector', '[10, 20, 30, 40]', NULL, 0.9, x'ffd8ffd9');
INSERT INTO features VALUES (5, 'frozen', x'0000803f000000c0');
