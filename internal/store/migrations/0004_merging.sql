ALTER TABLE runs ADD worktree TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD after TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD chore TEXT NOT NULL DEFAULT '';
ALTER TABLE texts ADD plan TEXT NOT NULL DEFAULT 'null';
ALTER TABLE texts ADD progress TEXT NOT NULL DEFAULT 'null';

-- An integration branch is its waiting merges, in order. The ref in git only follows these rows.
CREATE TABLE lines (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    onto    TEXT NOT NULL,
    branch  TEXT NOT NULL,
    was     TEXT NOT NULL
) STRICT;

CREATE TABLE merges (
    seq    INTEGER PRIMARY KEY,
    line   TEXT NOT NULL REFERENCES lines (id),
    run    TEXT NOT NULL,
    worker TEXT NOT NULL,
    fate   TEXT NOT NULL,
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX merges_waiting ON merges (line) WHERE fate = 'waiting';
CREATE INDEX merges_by_run ON merges (run);
CREATE INDEX merges_by_worker ON merges (worker);

-- A row stays for as long as the worker has a directory or a branch.
CREATE TABLE worktrees (worker TEXT PRIMARY KEY, detail TEXT NOT NULL) STRICT;
