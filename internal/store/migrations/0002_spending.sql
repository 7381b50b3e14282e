-- Spending outlives the runs that pruning removes, so it refers to none.
CREATE TABLE spending (
    day     TEXT NOT NULL,
    worker  TEXT NOT NULL,
    model   TEXT NOT NULL,
    project TEXT NOT NULL,
    label   TEXT NOT NULL,
    input   INTEGER NOT NULL,
    cached  INTEGER NOT NULL,
    output  INTEGER NOT NULL,
    PRIMARY KEY (day, worker, model)
) STRICT;
CREATE INDEX spending_by_worker ON spending (worker);

-- Read before every model request, so it is kept summed.
CREATE TABLE days (day TEXT PRIMARY KEY, billed INTEGER NOT NULL) STRICT;
