package store

import (
	"errors"
	"time"

	"troupe/internal/run"
)

// wherePrunable picks the newest run of each worker that ended before ?1, and of which nothing is needed any more.
const wherePrunable = `WHERE next = '' AND NOT live AND ended_ms < ?1
	AND NOT EXISTS (SELECT 1 FROM runs own WHERE own.session = runs.session AND (own.active
		OR EXISTS (SELECT 1 FROM runs waiter INDEXED BY runs_holding_session WHERE waiter.live AND instr(waiter.spec -> 'after', own.id))))
	AND NOT EXISTS (SELECT 1 FROM worktrees WHERE worktrees.worker = runs.worker)
	AND NOT EXISTS (SELECT 1 FROM merges WHERE merges.worker = runs.worker AND state = 'waiting') `

// A Lead stays while its workers do. A project's newest goes last, or an earlier one would be resumed in its place.
const (
	otherLeads   = `EXISTS (SELECT 1 FROM runs other WHERE other.kind = 'lead' AND other.project = runs.project AND other.session != runs.session`
	leadPrunable = `AND (kind != 'lead' OR NOT EXISTS (SELECT 1 FROM runs own WHERE own.director = '` + run.LeadPrefix + `' || runs.session)
		AND (` + otherLeads + ` AND other.seq > runs.seq) OR NOT ` + otherLeads + `))) `
)

// Prunable is the newest run of each worker that may be old enough to delete, in the order to try them.
func (s *Store) Prunable(cutoff time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, wherePrunable+`ORDER BY kind = 'lead', seq`, cutoff.UnixMilli())
}

// Prune deletes the worker of one of those runs, and returns its runs' ids. It fails with ErrStale if that is still needed.
func (s *Store) Prune(newest run.Run, cutoff time.Time) (ids []string, _ error) {
	err := s.write(s.quick, func(tx *database) error {
		_, err := first(runsWhere(tx, wherePrunable+leadPrunable+`AND id = ?2`, cutoff.UnixMilli(), newest.ID))
		if errors.Is(err, ErrNotFound) {
			return ErrStale
		} else if err != nil {
			return err
		}
		if err := keepResults(tx, newest.Session); err != nil {
			return err
		}
		if ids, err = all(tx, column[string], `DELETE FROM runs WHERE session = ? RETURNING id`, newest.Session); err != nil {
			return err
		}
		if err := tx.exec(`DELETE FROM teams WHERE director = ?`, newest.DirectorName()); err != nil {
			return err
		}
		return tx.exec(`DELETE FROM merges WHERE worker = ?`, newest.Worker)
	})
	return ids, err
}

// InPlaceBefore is the runs without a worktree that began before a time.
func (s *Store) InPlaceBefore(cutoff time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE spec ->> 'worktree' ISNULL AND`+hasModel+`AND created_ms < ?`, cutoff.UnixMilli())
}
