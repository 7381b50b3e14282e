package store

import "troupe/internal/run"

// Exchange is what a director and its worker said to each other in one run. Steers are those that were read.
type Exchange struct {
	ID, Task string
	// Results followed the task, from the runs that this one waited for.
	Results          string
	Steers           []Steer
	Question, Result string
	// Held is set if the question was troupe's.
	Held  bool
	Retry run.Retry
}

// Dialogue is the exchange of each of a worker's runs up to this one, oldest first.
func (s *Store) Dialogue(r run.Run) ([]Exchange, error) {
	runs, err := all(s.readers, func(e *Exchange) []any {
		return []any{&e.ID, &e.Task, &e.Results, &e.Question, &e.Result, &e.Held, &e.Retry}
	},
		`SELECT id, task, coalesce(progress ->> 'results', ''), coalesce(envelope ->> 'question', ''), coalesce(envelope ->> 'result', ''),
		coalesce(envelope ->> 'held', 0), coalesce(spec ->> 'retry', '')
		FROM runs JOIN texts ON run = id WHERE session = ? AND seq <= (SELECT seq FROM runs WHERE id = ?) ORDER BY seq`, r.Session, r.ID)
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i].Steers, err = all(s.readers, steerFields, selectSteers+`WHERE run = ? AND read ORDER BY rowid`, runs[i].ID)
	}
	return runs, err
}

// FreshSessions counts how often the worker that began with a session has gone on in a fresh one.
func (s *Store) FreshSessions(session string) (int, error) {
	return first(all(s.readers, column[int],
		`SELECT coalesce(sum(progress ->> 'freshSessions'), 0) FROM runs JOIN texts ON run = id WHERE session = ?`, session))
}

// SaveProgress saves a run's progress within its phase.
func (s *Store) SaveProgress(a run.Attempt, progress Progress) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		return tx.exec(`UPDATE texts SET progress = ? WHERE run = ?`, asJSON{&progress}, a.Run)
	})
}
