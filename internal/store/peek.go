package store

import (
	"database/sql"
	"net/url"

	"troupe/internal/run"
)

// PeekWorkers is the newest run of up to limit of a project's workers, newest first.
// It neither creates, migrates nor writes the store, so any process may call it.
func PeekWorkers(path, project string, limit int) ([]run.Run, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	return runsWhere(db, `WHERE project = ? AND next = '' ORDER BY seq DESC LIMIT ?`, project, limit)
}
