-- A director that left live runs behind, and when. Its lease runs from then, whichever daemon is up.
CREATE TABLE absences (director TEXT PRIMARY KEY, since_ms INTEGER NOT NULL) STRICT;
CREATE INDEX runs_by_director ON runs (director, state);
