package store

import "troupe/internal/run"

// Steer is a text for a live run. Its id is that of the request that sent it.
type Steer struct {
	ID, RunID, Text string
	Read            bool
}

const selectSteers = `SELECT id, run, text, read FROM steers `

func steerFields(s *Steer) []any { return []any{&s.ID, &s.RunID, &s.Text, &s.Read} }

func addSteer(tx *database, steer Steer) error {
	return tx.guarded(`INSERT INTO steers (id, run, text) SELECT ?, id, ? FROM runs WHERE id = ? AND live`, steer.ID, steer.Text, steer.RunID)
}

// AddSteer stores a text for a run, or fails with ErrStale if the run has ended.
func (s *Store) AddSteer(steer Steer) error {
	return s.write(s.synced, func(tx *database) error { return addSteer(tx, steer) })
}

// Steer is the text that a request sent.
func (s *Store) Steer(id string) (Steer, error) {
	return first(all(s.readers, steerFields, selectSteers+`WHERE id = ?`, id))
}

func unreadSteers(db *database, runID string) ([]Steer, error) {
	return all(db, steerFields, selectSteers+`WHERE run = ? AND NOT read ORDER BY rowid`, runID)
}

// UnreadSteers are the texts that a run has yet to read, oldest first.
func (s *Store) UnreadSteers(runID string) ([]Steer, error) { return unreadSteers(s.readers, runID) }

// MarkSteerRead records that a text is in the worker's durable context.
func (s *Store) MarkSteerRead(a run.Attempt, id string) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		text, err := first(all(tx, column[string], `UPDATE steers SET read = 1 WHERE id = ? RETURNING text`, id))
		if err != nil {
			return err
		}
		return appendEntry(tx, run.Entry{RunID: a.Run, Kind: run.EntrySteer, Text: text})
	})
}
