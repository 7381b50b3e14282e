-- How many of a count's tokens had a price, and what those cost, in billionths of a dollar. Earlier counts have none.
ALTER TABLE runs ADD priced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD money INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD priced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entries ADD money INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD priced INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD money INTEGER NOT NULL DEFAULT 0;

DROP TABLE days;
-- Read before every model request, so it is kept summed.
CREATE TABLE days (
    day       TEXT PRIMARY KEY,
    input     INTEGER NOT NULL,
    cached    INTEGER NOT NULL,
    output    INTEGER NOT NULL,
    estimated INTEGER NOT NULL,
    priced    INTEGER NOT NULL,
    money     INTEGER NOT NULL
) STRICT;
INSERT INTO days SELECT day, sum(input), sum(cached), sum(output), max(estimated), 0, 0 FROM spending GROUP BY day;

-- What became of the tasks whose runs pruning has removed.
CREATE TABLE results (day TEXT NOT NULL, detail TEXT NOT NULL) STRICT;
CREATE INDEX results_by_day ON results (day);
