package store

import (
	"database/sql"
	"time"

	"troupe/internal/run"
)

// whereDone picks the newest run of each worker that ended before ?1, and of which nothing is needed any more.
const whereDone = `WHERE next = '' AND NOT live AND ended_ms < ?1
	AND NOT EXISTS (SELECT 1 FROM runs own WHERE own.session = runs.session AND (own.active
		OR EXISTS (SELECT 1 FROM runs waiter INDEXED BY runs_holding_session WHERE waiter.live AND instr(waiter.after, own.id))))
	AND NOT EXISTS (SELECT 1 FROM worktrees WHERE worktrees.worker = runs.worker)
	AND NOT EXISTS (SELECT 1 FROM merges WHERE merges.worker = runs.worker AND fate = 'waiting') `

// DoneBefore is the newest run of each worker that may be forgotten.
func (s *Store) DoneBefore(cutoff time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, whereDone, cutoff.UnixMilli())
}

// Forget removes the worker of one of those runs, and returns its runs' ids. It fails with ErrStale if that is needed again.
func (s *Store) Forget(newest run.Run, cutoff time.Time) (ids []string, _ error) {
	err := s.write(s.quick, func(tx *sql.Tx) error {
		done, err := runsWhere(tx, whereDone+`AND id = ?2`, cutoff.UnixMilli(), newest.ID)
		if err != nil {
			return err
		} else if len(done) == 0 {
			return ErrStale
		}
		if ids, err = all(tx, scanText, `DELETE FROM runs WHERE session = ? RETURNING id`, newest.Session); err != nil {
			return err
		}
		_, err = tx.Exec(`DELETE FROM merges WHERE worker = ?`, newest.Worker)
		return err
	})
	return ids, err
}

// ForgetLeads removes the Leads that last changed before cutoff and have no run left, with their logs and standings,
// and returns their sessions. A Lead directs under prefix and its session.
func (s *Store) ForgetLeads(prefix string, cutoff time.Time) (sessions []string, _ error) {
	const (
		forget = `DELETE FROM leads WHERE changed_ms < ?2 AND NOT EXISTS (SELECT 1 FROM runs WHERE director = ?1 || leads.session) AND `
		others = `EXISTS (SELECT 1 FROM leads other WHERE other.project = leads.project AND other.seq `
	)
	err := s.write(s.quick, func(tx *sql.Tx) error {
		// A project's newest goes last, or an earlier one would be resumed in its place. No other can be running.
		for _, which := range []string{others + `> leads.seq)`, `state != 'running' AND NOT ` + others + `!= leads.seq)`} {
			gone, err := all(tx, scanText, forget+which+` RETURNING session`, prefix, cutoff.UnixMilli())
			if err != nil {
				return err
			}
			sessions = append(sessions, gone...)
		}
		for _, session := range sessions {
			if _, err := tx.Exec(`DELETE FROM standings WHERE director = ?`, prefix+session); err != nil {
				return err
			}
		}
		return nil
	})
	return sessions, err
}

// InPlaceBefore is the runs without a worktree that began before a time.
func (s *Store) InPlaceBefore(cutoff time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE worktree = '' AND chore = '' AND created_ms < ?`, cutoff.UnixMilli())
}
