-- The machine that has a run's session. It is empty for the daemon's own.
ALTER TABLE runs ADD machine TEXT NOT NULL DEFAULT '';
