package store

import (
	"database/sql"
	"net/url"
	"time"

	"troupe/internal/run"
)

// lately is how many of the newest runs are searched for settled workers.
const lately = 200

// Workers is the newest run of each worker that is active or ended after since, oldest first.
func (s *Store) Workers(since time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE next = '' AND seq IN (
		SELECT seq FROM runs INDEXED BY runs_active WHERE active UNION
		SELECT seq FROM runs WHERE seq > (SELECT max(seq) FROM runs) - ? AND ended_ms > ?) ORDER BY seq`, lately, since.UnixMilli())
}

// PeekWorkers is the newest run of a project's latest workers, newest first.
// It neither creates, migrates nor writes the store, so any process may call it.
func PeekWorkers(path, project string) ([]run.Run, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	return runsWhere(db, `WHERE project = ? AND next = '' ORDER BY seq DESC LIMIT ?`, project, lately)
}
