-- How much of its time limit a run has used.
ALTER TABLE runs ADD worked_ms INTEGER NOT NULL DEFAULT 0;

-- Set where a count includes an estimate, for a provider that reported no usage.
ALTER TABLE runs ADD estimated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD estimated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD estimated INTEGER NOT NULL DEFAULT 0;

-- Salted hashes of the URLs that have served a model request.
CREATE TABLE endpoints (digest TEXT PRIMARY KEY) STRICT;
