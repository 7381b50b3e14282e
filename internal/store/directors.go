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

// LastOutput is up to limit of the newest things that a run's worker said, called or was shown, oldest first.
func (s *Store) LastOutput(runID string, limit int) ([]run.Entry, error) {
	return all(s.readers, scanEntry, selectEntries+`WHERE seq IN
		(SELECT seq FROM entries WHERE run = ? AND kind IN (?, ?, ?) ORDER BY seq DESC LIMIT ?) ORDER BY seq`,
		runID, run.EntryText, run.EntryCall, run.EntryResult, limit)
}
