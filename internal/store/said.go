package store

import "troupe/internal/run"

// Said is what one of a worker's runs was told and answered.
type Said struct {
	ID, Task string
	Phase    run.Phase
	Options  run.Options
	Progress Progress
}

// SaidBy is that of each of a worker's runs up to this one, oldest first.
func (s *Store) SaidBy(r run.Run) ([]Said, error) {
	return all(s.readers, func(e *Said) []any { return []any{&e.ID, &e.Task, &e.Phase, asJSON{&e.Options}, asJSON{&e.Progress}} },
		`SELECT id, task, phase, spec, coalesce(progress, '{}')
		FROM runs JOIN texts ON run = id WHERE session = ? AND seq <= (SELECT seq FROM runs WHERE id = ?) ORDER BY seq`, r.Session, r.ID)
}
