package store

import (
	"time"

	"troupe/internal/run"
)

// Worked is how much of its time limit a run has used, in all its attempts.
func (s *Store) Worked(id string) (time.Duration, error) {
	ms, err := first(all(s.readers, column[int64], `SELECT worked_ms FROM runs WHERE id = ?`, id))
	return time.Duration(ms) * time.Millisecond, err
}

// SetWorked records that.
func (s *Store) SetWorked(a run.Attempt, worked time.Duration) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		return tx.exec(`UPDATE runs SET worked_ms = ? WHERE id = ?`, worked.Milliseconds(), a.Run)
	})
}
