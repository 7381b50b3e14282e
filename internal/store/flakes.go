package store

import "troupe/internal/api"

// AddFlake counts a failure of a setup or a check that did not repeat, and returns how many that command has had in the project.
func (s *Store) AddFlake(project, command string) (count int, _ error) {
	err := s.write(s.quick, func(tx *database) (err error) {
		count, err = first(all(tx, column[int], `INSERT INTO flakes VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count`, project, command))
		return err
	})
	return count, err
}

// Flakes are all the commands that have had one, the worst first.
func (s *Store) Flakes() ([]api.Flake, error) {
	return all(s.readers, func(f *api.Flake) []any { return []any{&f.Project, &f.Command, &f.Count} },
		`SELECT project, command, count FROM flakes ORDER BY count DESC, rowid`)
}
