package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// abandonedAfter is long enough for the daemon of a killed rehearsal to have exited.
const abandonedAfter = time.Hour

// scratch is a directory that its process holds a lock on. It is not under /tmp, where workers may write.
type scratch struct {
	dir  string
	lock *flock.Flock
}

func scratchAt(dir string) *scratch { return &scratch{dir, flock.New(filepath.Join(dir, "lock"))} }

func newScratch(cacheDir string) (*scratch, error) {
	parent := filepath.Join(cacheDir, "rehearsals")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	sweep(parent)
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	s := scratchAt(dir)
	return s, s.lock.Lock()
}

// sweep removes what killed rehearsals left. What it cannot remove waits for the next one.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < abandonedAfter {
			continue
		}
		s := scratchAt(filepath.Join(parent, entry.Name()))
		if free, _ := s.lock.TryLock(); free {
			_ = s.remove()
		}
	}
}

func (s *scratch) remove() error { return errors.Join(os.RemoveAll(s.dir), s.lock.Close()) }
