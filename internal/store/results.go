package store

import (
	"slices"
	"time"

	"troupe/internal/evidence"
	"troupe/internal/run"
)

// TasksSince is what became of the tasks that ended on a day or after it, pruned or not.
func (s *Store) TasksSince(day string) ([]evidence.Task, error) {
	start, err := time.ParseInLocation(time.DateOnly, day, time.Local)
	if err != nil {
		return nil, err
	}
	// The pruned are read first, so that none counts twice if it is pruned meanwhile.
	tasks, err := all(s.readers, func(t *evidence.Task) []any { return []any{asJSON{t}} }, `SELECT detail FROM results WHERE day >= ?`, day)
	if err != nil {
		return nil, err
	}
	// A day's slack, since a clock change can remove its midnight.
	sessions, err := all(s.readers, column[string], `SELECT DISTINCT session FROM runs WHERE ended_ms >= ? AND kind = 'worker'`, start.AddDate(0, 0, -1).UnixMilli())
	for i := 0; i < len(sessions) && err == nil; i++ {
		var own []evidence.Task
		own, err = tasksOf(s.readers, sessions[i])
		tasks = append(tasks, slices.DeleteFunc(own, func(t evidence.Task) bool { return Day(t.Ended) < day })...)
	}
	return tasks, err
}

func tasksOf(db *database, session string) ([]evidence.Task, error) {
	runs, err := runsWhere(db, `WHERE session = ? ORDER BY seq`, session)
	if err != nil || len(runs) == 0 || runs[0].Kind != run.KindWorker || runs[0].Merge == nil {
		return nil, err
	}
	var steps []evidence.Step
	for _, r := range runs {
		// Earlier envelopes have no count of repairs, and their progress has.
		var repairs int
		found, err := all(db, func(s *evidence.Step) []any { return []any{asJSON{&s.Envelope}, &repairs, &s.Merged, &s.Dropped} },
			`SELECT json_remove(coalesce(envelope, '{}'), '$.result'), coalesce(progress ->> 'repairs', 0),
				EXISTS (SELECT 1 FROM merges WHERE run = ?1 AND state != 'dropped'), EXISTS (SELECT 1 FROM merges WHERE run = ?1 AND state = 'dropped')
			FROM texts WHERE run = ?1`, r.ID)
		if len(found) == 0 { // or it has just been pruned
			return nil, err
		}
		step := found[0]
		step.Run, step.Envelope.Repairs = r, max(step.Envelope.Repairs, repairs)
		steps = append(steps, step)
	}
	return evidence.Tasks(steps), nil
}

// keepResults stores what became of a worker's tasks, before its runs are deleted.
func keepResults(tx *database, session string) error {
	tasks, err := tasksOf(tx, session)
	for i := 0; i < len(tasks) && err == nil; i++ {
		err = tx.exec(`INSERT INTO results VALUES (?, ?)`, Day(tasks[i].Ended), asJSON{&tasks[i]})
	}
	return err
}
