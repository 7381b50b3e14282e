package local

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"syscall"
	"time"

	"troupe/internal/awake"
)

// orphanPatience is how long a daemon waits for the git commands that a killed one left running.
const orphanPatience = time.Minute

// gitLock is a locked file that every git process inherits. Git outlives a killed daemon, which lets a
// landing finish, and the next daemon must not start on the same files meanwhile.
type gitLock struct {
	once sync.Once
	file *os.File
}

// take returns the file. If that cannot be locked, git's own locks still hold.
func (l *gitLock) take(ctx context.Context, path string) *os.File {
	l.once.Do(func() {
		var err error
		if l.file, err = os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600); err == nil {
			err = awaitLock(ctx, l.file)
		}
		if err != nil {
			slog.Error("wait for an earlier daemon's git", "error", err)
		}
	})
	return l.file
}

func awaitLock(ctx context.Context, file *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, orphanPatience)
	defer cancel()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || !awake.Sleep(ctx, 10*time.Millisecond) {
			return err
		}
	}
}

// release also frees the lock from a helper that git has left running, such as a credential cache.
func (l *gitLock) release() {
	l.once.Do(func() {})
	if l.file != nil {
		_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) // the next daemon's patience has an end
	}
}
