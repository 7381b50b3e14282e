package store

import (
	"time"

	"troupe/internal/run"
)

// Absence is a director that left live runs behind, and when.
type Absence struct {
	Director string
	Since    time.Time
}

// Absences lists them all.
func (s *Store) Absences() ([]Absence, error) {
	return all(s.readers, func(a *Absence) []any { return []any{&a.Director, asTime{&a.Since}} }, `SELECT director, since_ms FROM absences`)
}

// SaveAbsence records one.
func (s *Store) SaveAbsence(a Absence) error {
	return s.write(s.quick, func(tx *database) error {
		return tx.exec(`REPLACE INTO absences VALUES (?, ?)`, a.Director, a.Since.UnixMilli())
	})
}

// DeleteAbsence is for a director that is back, or whose lease is over.
func (s *Store) DeleteAbsence(director string) error {
	return s.write(s.quick, func(tx *database) error { return tx.exec(`DELETE FROM absences WHERE director = ?`, director) })
}

// Adopt moves a worker's runs from r's director to another.
func (s *Store) Adopt(r run.Run, director string) error {
	return s.write(s.synced, func(tx *database) error {
		return tx.guarded(`UPDATE runs SET director = ? WHERE session = ? AND +director = ?`, director, r.Session, r.Director)
	})
}

// MarkRead takes outcomes out of a director's outbox. It leaves alone other directors', and any that has been replaced since.
// The shells of all projects are one user, and read for each other.
func (s *Store) MarkRead(director string, receipts []run.Receipt) error {
	return s.write(s.quick, func(tx *database) error {
		return tx.exec(`UPDATE runs INDEXED BY runs_active SET read = 1
			WHERE active AND NOT live AND (director = ? OR ? AND instr(director, ?) = 1) AND id || ':' || phase IN (SELECT value FROM json_each(?))`,
			director, run.IsShell(director), run.ShellOf(""), asJSON{&receipts})
	})
}

// CountDone counts a director's workers' runs that have ended in something other than a question.
func (s *Store) CountDone(director string) (int, error) {
	return first(all(s.readers, column[int], `SELECT count(*) FROM runs WHERE director = ? AND phase IN (?, ?, ?) AND kind = 'worker'`,
		director, run.Completed, run.Failed, run.Killed))
}

// RunsOf is every run of a director, oldest first.
func (s *Store) RunsOf(director string) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE director = ? ORDER BY seq`, director)
}

// EndedAfter is a director's runs that ended after a time, in the order that they did.
func (s *Store) EndedAfter(director string, unixMs int64) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE director = ? AND ended_ms > ? ORDER BY ended_ms, seq`, director, unixMs)
}
