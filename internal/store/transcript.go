package store

import (
	"database/sql"
	"time"

	"troupe/internal/run"
)

// Append adds entries to their runs' transcripts, and their tokens to the runs' totals.
func (s *Store) Append(entries ...run.Entry) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		for _, e := range entries {
			if err := appendEntry(tx, e); err != nil {
				return err
			}
			if e.Kind != run.EntryUsage {
				continue
			}
			_, err := tx.Exec(`UPDATE runs SET input = input + ?, cached = cached + ?, output = output + ? WHERE id = ?`,
				e.Usage.Input, e.Usage.Cached, e.Usage.Output, e.RunID)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func appendEntry(tx *sql.Tx, e run.Entry) error {
	_, err := tx.Exec(`INSERT INTO entries (run, time_ms, kind, tool, input, cached, output, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		e.RunID, time.Now().UnixMilli(), e.Kind, e.Tool, e.Usage.Input, e.Usage.Cached, e.Usage.Output, e.Text)
	return err
}

const selectEntries = `SELECT seq, run, time_ms, kind, tool, input, cached, output, text FROM entries `

func scanEntry(rows *sql.Rows) (run.Entry, error) {
	var e run.Entry
	var ms int64
	err := rows.Scan(&e.Seq, &e.RunID, &ms, &e.Kind, &e.Tool, &e.Usage.Input, &e.Usage.Cached, &e.Usage.Output, &e.Text)
	e.Time = time.UnixMilli(ms).UTC()
	return e, err
}

// Entries is up to limit of a run's entries that follow the one numbered after.
func (s *Store) Entries(runID string, after int64, limit int) ([]run.Entry, error) {
	return all(s.readers, scanEntry, selectEntries+`WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?`, runID, after, limit)
}

// WorkerEntries is like Entries, and takes in the worker's earlier runs.
func (s *Store) WorkerEntries(r run.Run, after int64, limit int) ([]run.Entry, error) {
	return all(s.readers, scanEntry, selectEntries+`WHERE seq > ? AND run IN
		(SELECT id FROM runs WHERE session = ? AND seq <= (SELECT seq FROM runs WHERE id = ?)) ORDER BY seq LIMIT ?`,
		after, r.Session, r.ID, limit)
}

// LastOutput is up to limit of the newest things that a run's worker said, called or was shown, oldest first.
func (s *Store) LastOutput(runID string, limit int) ([]run.Entry, error) {
	return all(s.readers, scanEntry, selectEntries+`WHERE seq IN
		(SELECT seq FROM entries WHERE run = ? AND kind IN (?, ?, ?) ORDER BY seq DESC LIMIT ?) ORDER BY seq`,
		runID, run.EntryText, run.EntryCall, run.EntryResult, limit)
}
