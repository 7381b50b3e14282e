// Package store keeps troupe's state in SQLite. It holds every change of a phase to run.Next, and to the run's current attempt.
package store

import (
	"errors"
	"fmt"
	"os"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

var (
	// ErrNotFound means that no row matched.
	ErrNotFound = errors.New("not in the store")
	// ErrStale means that a row was no longer in a state that allows the change.
	ErrStale = errors.New("changed in the meantime")
)

// Store is the database of one TROUPE_HOME. Only the daemon writes it.
type Store struct {
	path    string
	readers *database

	// Writers take turns here, since SQLite's own lock makes them sleep.
	writing sync.Mutex
	// A commit on synced survives a power cut. One on quick survives a crash, and costs no fsync.
	synced, quick *database

	salt string
}

// Open opens the store at path, creating or migrating it as needed.
func Open(path string) (*Store, error) {
	s := &Store{path: path}
	if err := s.open(); err != nil {
		_ = s.Close() // nothing was written
		return nil, fmt.Errorf("open %s: %w", path, s.Explain(err))
	}
	return s, nil
}

func (s *Store) open() error {
	// SQLite gives its side files the mode of this one.
	file, err := os.OpenFile(s.path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if s.synced, err = connect(s.path, 1, "synchronous(FULL)"); err != nil {
		return err
	}
	if err := s.migrate(); err != nil {
		return err
	}
	if s.quick, err = connect(s.path, 1, "synchronous(NORMAL)"); err != nil {
		return err
	}
	if s.readers, err = connect(s.path, 2, "query_only(1)"); err != nil {
		return err
	}
	return s.synced.QueryRow(`SELECT value FROM settings WHERE name = 'salt'`).Scan(&s.salt)
}

// Close closes the database.
func (s *Store) Close() error {
	var err error
	for _, db := range []*database{s.readers, s.quick, s.synced} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// Salt is this store's random salt for fingerprints.
func (s *Store) Salt() string { return s.salt }
