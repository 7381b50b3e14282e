package store

import (
	"database/sql"
	"net/url"
	"time"

	"troupe/internal/run"
)

// lately is how many of the newest runs are searched for settled workers.
const lately = 200

// Workers is the newest run of each worker that has an active run or one that ended after since, oldest first.
func (s *Store) Workers(since time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE next = '' AND (chore = '' OR active) AND session IN (
		SELECT session FROM runs `+whereActive+`UNION
		SELECT session FROM runs WHERE seq > (SELECT max(seq) FROM runs) - ? AND ended_ms > ?) ORDER BY seq`, lately, since.UnixMilli())
}

// PeekWorkers is the newest run of a project's latest workers, newest first.
// It neither creates, migrates nor writes the store, so any process may call it.
func PeekWorkers(path, project string) ([]run.Run, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	return runsWhere(db, `WHERE project = ? AND next = '' AND chore = '' ORDER BY seq DESC LIMIT ?`, project, lately)
}
