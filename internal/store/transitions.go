package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"troupe/internal/run"
)

// Move changes the state of a run that has not ended. Recovery treats all such states alike, so it needs no fsync.
func (s *Store) Move(id string, from, to run.State) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		return guarded(tx, `UPDATE runs SET state = ? WHERE id = ? AND state = ? AND live`, to, id, from)
	})
}

// InterruptLive marks every run that has not ended as interrupted.
func (s *Store) InterruptLive() error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE runs INDEXED BY runs_holding_session SET state = ? WHERE live`, run.Interrupted)
		return err
	})
}

// MarkSession records that the run's session is on disk.
func (s *Store) MarkSession(id string) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		return guarded(tx, `UPDATE runs SET has_session = 1 WHERE id = ?`, id)
	})
}

// End gives a live run its envelope, which also puts it in its director's outbox.
func (s *Store) End(e run.Envelope) error {
	return s.end(e, `UPDATE runs SET state = ?, ended_ms = ? WHERE id = ? AND live`)
}

// Withdraw replaces an open question with the envelope of its killing.
func (s *Store) Withdraw(e run.Envelope) error {
	return s.end(e, `UPDATE runs SET state = ?, ended_ms = ?, read = 0 WHERE id = ? AND asking`)
}

func (s *Store) end(e run.Envelope, transition string) error {
	envelope, err := json.Marshal(e)
	if err != nil {
		return err
	}
	ending := string(e.State())
	if e.Error != nil {
		ending = e.Error.Line()
	}
	return s.write(s.synced, func(tx *sql.Tx) error {
		if err := guarded(tx, transition, e.State(), time.Now().UnixMilli(), e.RunID); err != nil {
			return err
		}
		if _, err := tx.Exec(`UPDATE texts SET envelope = ? WHERE run = ?`, string(envelope), e.RunID); err != nil {
			return err
		}
		return appendEntry(tx, run.Entry{RunID: e.RunID, Kind: run.EntryEnd, Text: ending, Usage: e.Usage})
	})
}

// MarkRead takes ended runs out of their director's outbox. It leaves other directors' runs alone.
func (s *Store) MarkRead(director string, ids []string) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.Exec(`UPDATE runs SET read = 1 WHERE id = ? AND director = ? AND NOT live`, id, director); err != nil {
				return err
			}
		}
		return nil
	})
}
