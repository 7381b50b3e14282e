package store

import (
	"database/sql"

	"troupe/internal/run"
)

// Steer is a text for a live run. Its id is that of the request that sent it.
type Steer struct {
	ID, RunID, Text string
	Read            bool
}

const selectSteers = `SELECT id, run, text, read FROM steers `

func scanSteer(rows *sql.Rows) (Steer, error) {
	var steer Steer
	err := rows.Scan(&steer.ID, &steer.RunID, &steer.Text, &steer.Read)
	return steer, err
}

// AddSteer stores a text for a run, or fails with ErrStale if the run has ended.
func (s *Store) AddSteer(steer Steer) error {
	return s.write(s.synced, func(tx *sql.Tx) error {
		return guarded(tx, `INSERT INTO steers (id, run, text) SELECT ?, id, ? FROM runs WHERE id = ? AND live`,
			steer.ID, steer.Text, steer.RunID)
	})
}

// Steer is the text that a request sent.
func (s *Store) Steer(id string) (Steer, error) {
	return first(all(s.readers, scanSteer, selectSteers+`WHERE id = ?`, id))
}

// UnreadSteers are the texts that a run has yet to read, oldest first.
func (s *Store) UnreadSteers(runID string) ([]Steer, error) {
	return all(s.readers, scanSteer, selectSteers+`WHERE run = ? AND NOT read ORDER BY rowid`, runID)
}

// MarkSteerRead records that a text is in the worker's durable context.
func (s *Store) MarkSteerRead(id string) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		steer, err := first(all(tx, scanSteer, `UPDATE steers SET read = 1 WHERE id = ? RETURNING id, run, text, read`, id))
		if err != nil {
			return err
		}
		return appendEntry(tx, run.Entry{RunID: steer.RunID, Kind: run.EntrySteer, Text: steer.Text})
	})
}
