// Package store keeps troupe's state in SQLite. Every transition names the states that it may start from.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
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
	readers *prepared

	// Writers take turns here, since SQLite's own lock makes them sleep.
	writing sync.Mutex
	// A commit on synced survives a power cut. One on quick survives a crash, and costs no fsync.
	synced, quick *sql.DB

	salt string
}

// Open opens the store at path, creating or migrating it as needed.
func Open(path string) (*Store, error) {
	s := &Store{path: path, readers: &prepared{}}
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
	if s.readers.DB, err = connect(s.path, 2, "query_only(1)"); err != nil {
		return err
	}
	return s.synced.QueryRow(`SELECT value FROM settings WHERE name = 'salt'`).Scan(&s.salt)
}

func connect(path string, connections int, pragma string) (*sql.DB, error) {
	query := url.Values{"_pragma": {"busy_timeout(5000)", "foreign_keys(1)", pragma}, "_txlock": {"immediate"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	return db, nil
}

// Close closes the database.
func (s *Store) Close() error {
	var err error
	for _, db := range []*sql.DB{s.readers.DB, s.quick, s.synced} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// Salt is this store's random salt for fingerprints.
func (s *Store) Salt() string { return s.salt }

// write runs change in one transaction, which commits if change returns nil.
func (s *Store) write(db *sql.DB, change func(*sql.Tx) error) (err error) {
	defer func() { err = s.Explain(err) }()
	s.writing.Lock()
	defer s.writing.Unlock()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // SQLite may have rolled back by itself
		return err
	}
	return tx.Commit()
}

// guarded runs a statement whose WHERE clause is a guard, and fails with ErrStale if no row passed it.
func guarded(tx *sql.Tx, statement string, args ...any) error {
	result, err := tx.Exec(statement, args...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed == 0 {
		return ErrStale
	}
	return err
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// all scans every row of a query.
func all[T any](db querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var items []T
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// first is the first of items, or ErrNotFound.
func first[T any](items []T, err error) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	if len(items) == 0 {
		return none, ErrNotFound
	}
	return items[0], nil
}

func scanText(rows *sql.Rows) (string, error) {
	var text string
	err := rows.Scan(&text)
	return text, err
}
