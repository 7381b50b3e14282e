package leash

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Every supervisor shares a lock on one file. A killed daemon's commands have their grace yet, and the next daemon must
// not commit, check or resume beside them. That may be another version of troupe, so the file keeps its name.
func lockPath(socket string) string { return socket + ".keepers" }

// shareLock returns a file that holds the lock until its last copy is closed.
func shareLock(socket string) (*os.File, error) {
	lock, err := os.OpenFile(lockPath(socket), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// awaitEarlierSupervisors creates the file. It gives up on a process that cannot be killed, as End does.
func awaitEarlierSupervisors(socket string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(lockPath(socket))
	_, _ = lock.TryLockContext(ctx, retry)
	_ = lock.Close()
}

var errConfined = errors.New("command not run: a sandboxed process cannot ask for commands")

// provesUnconfined reports whether proof is the lock file, open for writing, which no sandbox allows. A token is not
// enough: a worker can read another run's in the process list, and would get that run's directories with it.
func provesUnconfined(proof *os.File, socket string) bool {
	given, givenErr := proof.Stat()
	lock, lockErr := os.Stat(lockPath(socket))
	flags, err := unix.FcntlInt(proof.Fd(), unix.F_GETFL, 0)
	return errors.Join(givenErr, lockErr, err) == nil && os.SameFile(given, lock) && flags&unix.O_ACCMODE == unix.O_WRONLY
}
