package store

import (
	"errors"
	"time"

	"troupe/internal/run"
)

// Recent is the newest run of each worker that is active, has work waiting, or has ended or landed after since, oldest first.
func (s *Store) Recent(since time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE next = '' AND (active OR ended_ms > ?1 OR worker IN (
		SELECT worker FROM merges WHERE state = 'waiting' OR detail ->> 'landedAt' > ?1)) ORDER BY seq`, since.UnixMilli())
}

// News is the newest run of each worker that is live, asking or unread, or has ended after since, oldest first.
func (s *Store) News(since time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE next = '' AND (active OR ended_ms > ?) ORDER BY seq`, since.UnixMilli())
}

// Ending is the end of a run, numbered as in the transcripts. Unlike its time, that number never ties or goes back.
type Ending struct {
	Seq int64
	Run string
}

// LastEntry is the number of the newest entry of any transcript.
func (s *Store) LastEntry() (int64, error) {
	return first(all(s.readers, column[int64], `SELECT coalesce(max(seq), 0) FROM entries`))
}

// Endings are those numbered above after and up to last, in order.
func (s *Store) Endings(after, last int64) ([]Ending, error) {
	return all(s.readers, func(e *Ending) []any { return []any{&e.Seq, &e.Run} },
		`SELECT seq, run FROM entries WHERE seq > ? AND seq <= ? AND kind = ? ORDER BY seq`, after, last, run.EntryEnd)
}

// Notified is how far the command of the setting `notify` has heard. It is zero while there is none.
type Notified struct {
	On bool `json:"on"`
	// Seq is that of the last entry that has been dealt with.
	Seq int64 `json:"seq"`
	// Busy is set if a run has ended since it last heard of an empty queue.
	Busy bool `json:"busy"`
}

// Notified is what was last saved.
func (s *Store) Notified() (Notified, error) {
	n, err := first(all(s.readers, func(n *Notified) []any { return []any{asJSON{n}} }, `SELECT value FROM settings WHERE name = 'notified'`))
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return n, err
}

// SaveNotified replaces it.
func (s *Store) SaveNotified(n Notified) error {
	return s.write(s.quick, func(tx *database) error { return tx.exec(`REPLACE INTO settings VALUES ('notified', ?)`, asJSON{&n}) })
}
