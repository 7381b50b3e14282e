package leash

import (
	"context"
	"fmt"
	"syscall"

	"github.com/gofrs/flock"
)

// Every keeper shares a lock on the roll. A killed daemon's commands have their grace yet, and the next daemon must
// not commit, check or resume beside them.

func rollPath(socket string) string { return socket + ".keepers" }

// holdRoll lasts until the process exits.
func holdRoll(socket string) error {
	fd, err := syscall.Open(rollPath(socket), syscall.O_RDONLY|syscall.O_CREAT|syscall.O_CLOEXEC, 0o600)
	if err == nil {
		err = syscall.Flock(fd, syscall.LOCK_SH)
	}
	if err != nil {
		return fmt.Errorf("command not run: can't reach the daemon at %s: %w", socket, err)
	}
	return nil
}

// awaitEarlierKeepers gives up on a process that cannot be killed, as End does.
func awaitEarlierKeepers(socket string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	roll := flock.New(rollPath(socket))
	_, _ = roll.TryLockContext(ctx, retry)
	_ = roll.Close()
}
