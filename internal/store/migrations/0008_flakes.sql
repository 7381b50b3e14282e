CREATE TABLE flakes (
    project TEXT NOT NULL,
    command TEXT NOT NULL,
    at      INTEGER NOT NULL
) STRICT;
