package store

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Explain adds the remedy to an error that came of a full disk or a damaged database.
func (s *Store) Explain(err error) error {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	if _, done := errors.AsType[explained](err); done {
		return err
	}
	const primaryCode = 0xff
	switch cause.Code() & primaryCode {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN:
		return explained{fmt.Errorf("the store %s cannot be written (%w); free some space on its disk, and try again", s.path, err)}
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return explained{fmt.Errorf("the store %s is damaged (%w), and was left as it is. Run `troupe daemon stop`, then "+
			"restore it, or move it and its -wal and -shm files aside to start afresh; workers' files, branches and sessions stay", s.path, err)}
	}
	return err
}

type explained struct{ error }

func (e explained) Unwrap() error { return e.error }
