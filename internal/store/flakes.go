package store

import (
	"time"

	"troupe/internal/api"
)

// AddFlake counts a failure of a setup or a check that did not repeat, and returns how many that command has had in the project.
func (s *Store) AddFlake(project, command string) (count int, _ error) {
	err := s.write(s.quick, func(tx *database) (err error) {
		if err := tx.exec(`INSERT INTO flakes VALUES (?, ?, ?)`, project, command, time.Now().UnixMilli()); err != nil {
			return err
		}
		count, err = first(all(tx, column[int], `SELECT count(*) FROM flakes WHERE project = ? AND command = ?`, project, command))
		return err
	})
	return count, err
}

// Flakes counts those since a time for each command, the worst first.
func (s *Store) Flakes(since time.Time) ([]api.Flake, error) {
	return all(s.readers, func(f *api.Flake) []any { return []any{&f.Project, &f.Command, &f.Count} },
		`SELECT project, command, count(*) FROM flakes WHERE at >= ? GROUP BY project, command ORDER BY count(*) DESC, min(rowid)`, since.UnixMilli())
}
