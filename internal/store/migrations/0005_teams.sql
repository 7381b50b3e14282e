-- Auto-team's frozen decision for a DSH session. An event of ours in the session's own log would keep DSH from reopening it.
CREATE TABLE standings (
    director    TEXT PRIMARY KEY,
    decision    TEXT NOT NULL,
    goal        TEXT NOT NULL,
    objective   TEXT NOT NULL,
    goal_id     TEXT NOT NULL,
    formed      INTEGER NOT NULL,
    halted      INTEGER NOT NULL,
    reported_ms INTEGER NOT NULL
) STRICT;

-- The Leads that `troupe team` hosts.
CREATE TABLE leads (
    seq         INTEGER PRIMARY KEY,
    session     TEXT NOT NULL UNIQUE,
    state       TEXT NOT NULL,
    project     TEXT NOT NULL,
    dir         TEXT NOT NULL,
    model_spec  TEXT NOT NULL,
    check_cmd   TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    changed_ms  INTEGER NOT NULL
) STRICT;
CREATE INDEX leads_by_project ON leads (project);

-- What `troupe team` shows. A user's message has an id, and is unread until it is in the Lead's context.
CREATE TABLE lead_lines (
    seq    INTEGER PRIMARY KEY,
    lead   TEXT NOT NULL REFERENCES leads (session) ON DELETE CASCADE,
    kind   TEXT NOT NULL,
    id     TEXT UNIQUE,
    unread INTEGER NOT NULL,
    text   TEXT NOT NULL
) STRICT;
CREATE INDEX lead_lines_by_lead ON lead_lines (lead);
