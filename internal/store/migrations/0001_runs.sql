CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
INSERT INTO settings VALUES ('salt', hex(randomblob(16)));

CREATE TABLE runs (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    request     TEXT NOT NULL UNIQUE,
    state       TEXT NOT NULL,
    label       TEXT NOT NULL,
    director    TEXT NOT NULL,
    project     TEXT NOT NULL,
    dir         TEXT NOT NULL,
    worker      TEXT NOT NULL,
    previous    TEXT NOT NULL,
    next        TEXT NOT NULL DEFAULT '',
    session     TEXT NOT NULL,
    has_session INTEGER NOT NULL,
    model_spec  TEXT NOT NULL,
    provider    TEXT NOT NULL,
    model       TEXT NOT NULL,
    effort      TEXT NOT NULL,
    timeout_ns  INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    input       INTEGER NOT NULL DEFAULT 0,
    cached      INTEGER NOT NULL DEFAULT 0,
    output      INTEGER NOT NULL DEFAULT 0,
    created_ms  INTEGER NOT NULL,
    ended_ms    INTEGER NOT NULL DEFAULT 0,
    -- An ended run that is not read is the outbox: there is no second row to keep in step.
    read        INTEGER NOT NULL DEFAULT 0,
    live        INTEGER GENERATED ALWAYS AS (ended_ms = 0),
    asking      INTEGER GENERATED ALWAYS AS (state = 'need_input' AND next = ''),
    active      INTEGER GENERATED ALWAYS AS (live OR asking OR NOT read)
) STRICT;
CREATE UNIQUE INDEX runs_holding_session ON runs (session) WHERE live;
CREATE INDEX runs_active ON runs (seq) WHERE active;
CREATE INDEX runs_by_label ON runs (project, label, director);
CREATE INDEX runs_by_session ON runs (session);

-- Briefs and envelopes can be megabytes, so they stay out of the rows that are listed.
CREATE TABLE texts (
    run      TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    task     TEXT NOT NULL,
    envelope TEXT
) STRICT;

CREATE TABLE steers (
    id   TEXT PRIMARY KEY,
    run  TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    read INTEGER NOT NULL DEFAULT 0,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX steers_by_run ON steers (run);

CREATE TABLE entries (
    seq     INTEGER PRIMARY KEY,
    run     TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    time_ms INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    tool    TEXT NOT NULL,
    input   INTEGER NOT NULL,
    cached  INTEGER NOT NULL,
    output  INTEGER NOT NULL,
    text    TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_run ON entries (run);
