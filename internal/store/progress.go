package store

import (
	"database/sql"
	"encoding/json"
)

// Plan decodes what was fixed at a run's spawn.
func (s *Store) Plan(id string, into any) error {
	return s.decode(into, `SELECT plan FROM texts WHERE run = ?`, id)
}

// Progress decodes how far a run had come. It leaves into alone if nothing was saved.
func (s *Store) Progress(id string, into any) error {
	return s.decode(into, `SELECT progress FROM texts WHERE run = ?`, id)
}

// SaveProgress records how far a run has come, for whoever takes it up after a crash.
func (s *Store) SaveProgress(id string, progress any) error {
	text, err := json.Marshal(progress)
	if err != nil {
		return err
	}
	return s.write(s.quick, func(tx *sql.Tx) error {
		return guarded(tx, `UPDATE texts SET progress = ? WHERE run = ?`, string(text), id)
	})
}

func (s *Store) decode(into any, query string, args ...any) error {
	text, err := first(all(s.readers, scanText, query, args...))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), into)
}
