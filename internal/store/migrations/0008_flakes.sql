CREATE TABLE flakes (
    project TEXT NOT NULL,
    command TEXT NOT NULL,
    count   INTEGER NOT NULL,
    PRIMARY KEY (project, command)
) STRICT;
