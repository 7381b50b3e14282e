package store

import (
	"database/sql"
	"net/url"

	"troupe/internal/run"
)

// PeekWorkers is the newest run of a project's latest workers, newest first.
// It neither creates, migrates nor writes the store, so any process may call it.
func PeekWorkers(path, project string) ([]run.Run, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return runsWhere(&database{DB: db}, `WHERE project = ? AND next = '' AND`+hasModel+`ORDER BY seq DESC LIMIT ?`, project, recent)
}
