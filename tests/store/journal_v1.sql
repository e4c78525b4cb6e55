-- A version 1 journal. Never edit it: each later schema has to migrate from it.
BEGIN TRANSACTION;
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
INSERT INTO "events" VALUES(1,'camera_up',1700000000.0,'door',NULL,NULL,NULL,X'80');
INSERT INTO "events" VALUES(2,'track_started',1700000000.5,'door','t1',NULL,NULL,X'81A3626F789401021E28');
INSERT INTO "events" VALUES(3,'identified',1700000001.0,'door','t1',5,1,X'84A3626F789401021E28A864697374616E6365CB3FE0000000000000A97468726573686F6C64CB3FE8000000000000A773616D706C657304');
INSERT INTO "events" VALUES(4,'forgotten',1700000002.0,'',NULL,6,NULL,X'80');
CREATE TABLE forgotten (person INTEGER PRIMARY KEY);
INSERT INTO "forgotten" VALUES(6);
CREATE TABLE head (id TEXT NOT NULL, origin INTEGER NOT NULL, newest INTEGER NOT NULL);
INSERT INTO "head" VALUES('de5994f0468c4740',0,4);
CREATE TABLE names (id INTEGER PRIMARY KEY, person INTEGER NOT NULL, name TEXT NOT NULL);
INSERT INTO "names" VALUES(1,5,'ORL 5');
CREATE TABLE open_tracks (
        camera TEXT, track TEXT, seq INTEGER NOT NULL, PRIMARY KEY (camera, track)
    ) WITHOUT ROWID;
INSERT INTO "open_tracks" VALUES('door','t1',3);
CREATE TABLE spans (first INTEGER PRIMARY KEY, earliest REAL NOT NULL, latest REAL NOT NULL);
INSERT INTO "spans" VALUES(0,1700000000.0,1700000002.0);
CREATE INDEX by_type ON events (type);
CREATE INDEX by_camera ON events (camera);
CREATE INDEX by_camera_and_type ON events (camera, type);
CREATE INDEX by_track ON events (track);
CREATE INDEX by_person ON events (person, seq, camera, type) WHERE person IS NOT NULL;
CREATE INDEX names_by_person ON names (person);
COMMIT;
PRAGMA user_version = 1;
