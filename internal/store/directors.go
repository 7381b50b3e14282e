package store

import (
	"database/sql"
	"time"

	"troupe/internal/run"
)

// MarkAbsent records that a director has gone, unless that is known already, and returns since when.
func (s *Store) MarkAbsent(director string) (time.Time, error) {
	var since int64
	err := s.write(s.quick, func(tx *sql.Tx) error {
		return tx.QueryRow(`INSERT INTO absences VALUES (?, ?) ON CONFLICT DO UPDATE SET since_ms = since_ms RETURNING since_ms`,
			director, time.Now().UnixMilli()).Scan(&since)
	})
	return time.UnixMilli(since), err
}

// ForgetAbsence is for a director that is back, or whose lease is over.
func (s *Store) ForgetAbsence(director string) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		_, err := tx.Exec(`DELETE FROM absences WHERE director = ?`, director)
		return err
	})
}

// Adopt gives a director the runs of r's worker that r's director has.
func (s *Store) Adopt(r run.Run, director string) error {
	return s.write(s.synced, func(tx *sql.Tx) error {
		return guarded(tx, `UPDATE runs SET director = ? WHERE session = ? AND +director = ?`, director, r.Session, r.Director)
	})
}

// CountDone counts a director's runs that have ended in something other than a question.
func (s *Store) CountDone(director string) (done int, err error) {
	err = s.readers.QueryRow(`SELECT count(*) FROM runs WHERE director = ? AND state IN (?, ?, ?) AND chore = ''`,
		director, run.Completed, run.Failed, run.Killed).Scan(&done)
	return done, err
}

// RunsOf is every run of a director, oldest first.
func (s *Store) RunsOf(director string) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE director = ? ORDER BY seq`, director)
}

// EndedAfter is a director's runs that ended after a time, in the order that they did.
func (s *Store) EndedAfter(director string, unixMs int64) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE director = ? AND ended_ms > ? ORDER BY ended_ms, seq`, director, unixMs)
}
