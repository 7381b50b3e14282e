package store

import (
	"time"

	"troupe/internal/run"
)

// Append adds entries to a run's transcript, and their tokens to its totals.
func (s *Store) Append(a run.Attempt, entries ...run.Entry) error {
	return s.writeAs(a, s.quick, func(tx *database) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			e := entries[i]
			e.RunID = a.Run
			if err = appendEntry(tx, e); err == nil && e.Kind == run.EntryUsage {
				err = tx.exec(`UPDATE runs SET `+addUsage+` WHERE id = ?7`, usageValues(e.Usage, e.RunID)...)
			}
		}
		return err
	})
}

func appendEntry(tx *database, e run.Entry) error {
	return tx.exec(`INSERT INTO entries (`+usageColumns+`, run, time_ms, kind, tool, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		usageValues(e.Usage, e.RunID, time.Now().UnixMilli(), e.Kind, e.Tool, e.Text)...)
}

const selectEntries = `SELECT ` + usageColumns + `, seq, run, time_ms, kind, tool, text FROM entries `

func entryFields(e *run.Entry) []any {
	return usageFields(&e.Usage, &e.Seq, &e.RunID, asTime{&e.Time}, &e.Kind, &e.Tool, &e.Text)
}

// Entries is up to limit of a run's entries that follow the one numbered after.
func (s *Store) Entries(runID string, after int64, limit int) ([]run.Entry, error) {
	return all(s.readers, entryFields, selectEntries+`WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?`, runID, after, limit)
}

// WorkerEntries is like Entries, and takes in the worker's earlier runs.
func (s *Store) WorkerEntries(r run.Run, after int64, limit int) ([]run.Entry, error) {
	return all(s.readers, entryFields, selectEntries+`WHERE seq > ? AND run IN
		(SELECT id FROM runs WHERE session = ? AND seq <= (SELECT seq FROM runs WHERE id = ?)) ORDER BY seq LIMIT ?`,
		after, r.Session, r.ID, limit)
}

// LastOutput is up to limit of the newest things that a run's worker said, called or was shown, oldest first.
func (s *Store) LastOutput(runID string, limit int) ([]run.Entry, error) {
	return all(s.readers, entryFields, selectEntries+`WHERE seq IN
		(SELECT seq FROM entries WHERE run = ? AND kind IN (?, ?, ?) ORDER BY seq DESC LIMIT ?) ORDER BY seq`,
		runID, run.EntryText, run.EntryCall, run.EntryResult, limit)
}
