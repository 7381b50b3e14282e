package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"net/url"
	"sync"
	"time"
)

// database is a pool of connections that parses each statement once, which for most of ours takes longer than running it.
type database struct {
	*sql.DB
	statements sync.Map
	// committed is what to do if the open transaction commits.
	committed []func()
}

func connect(path string, connections int, pragma string) (*database, error) {
	// On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore fullfsync.
	query := url.Values{"_pragma": {"busy_timeout(5000)", "foreign_keys(1)", "fullfsync(1)", pragma}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	return &database{DB: db}, nil
}

func (db *database) prepare(query string) (*sql.Stmt, error) {
	known, ok := db.statements.Load(query)
	if !ok {
		statement, err := db.Prepare(query)
		if err != nil {
			return nil, err
		}
		known, _ = db.statements.LoadOrStore(query, statement) // a duplicate is closed with the database
	}
	return known.(*sql.Stmt), nil
}

// write runs change in one transaction, which commits if change returns nil. db has one connection, and s.writing
// keeps it to this caller. A sql.Tx could not use statements that are prepared while it is open.
func (s *Store) write(db *database, change func(tx *database) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := db.exec(`BEGIN IMMEDIATE`)
	if err != nil {
		return s.Explain(err)
	}
	committed := false
	defer func() {
		if db.committed = nil; !committed {
			_ = db.exec(`ROLLBACK`) // SQLite may have rolled back by itself
		}
	}()
	if err = change(db); err == nil {
		err = db.exec(`COMMIT`)
	}
	if committed = err == nil; committed {
		for _, then := range db.committed {
			then()
		}
	}
	return s.Explain(err)
}

func (db *database) onCommit(then func()) { db.committed = append(db.committed, then) }

func (db *database) count(query string, args ...any) (changed int64, _ error) {
	statement, err := db.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (db *database) exec(query string, args ...any) error {
	_, err := db.count(query, args...)
	return err
}

// guarded runs a statement whose WHERE clause is a guard, and fails with ErrStale if no row passed it.
func (db *database) guarded(query string, args ...any) error {
	changed, err := db.count(query, args...)
	if err == nil && changed == 0 {
		return ErrStale
	}
	return err
}

// all scans every row of a query. fields lists where the columns go.
func all[T any](db *database, fields func(*T) []any, query string, args ...any) ([]T, error) {
	statement, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, rows.Err()
}

// column is the fields of a query that has one.
func column[T any](value *T) []any { return []any{value} }

// first is the first of items, or ErrNotFound.
func first[T any](items []T, err error) (none T, _ error) {
	if err != nil {
		return none, err
	} else if len(items) == 0 {
		return none, ErrNotFound
	}
	return items[0], nil
}

// asJSON is a column that holds a struct.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.pointer)
	return string(text), err
}

func (j asJSON) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), j.pointer)
}

// asTime is a column of Unix milliseconds, in which zero is no time.
type asTime struct{ time *time.Time }

func (t asTime) Scan(column any) error {
	if ms, _ := column.(int64); ms != 0 {
		*t.time = time.UnixMilli(ms).UTC()
	}
	return nil
}
