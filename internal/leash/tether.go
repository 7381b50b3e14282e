package leash

import (
	"context"
	"errors"
	"net"
	"syscall"
	"time"
)

// The keeper sends a line with its leash's token. The warden admits it with a
// line that holds the command's marker, and later closes its side to end the
// command. allGone, sent back, vouches that nothing of the command is left.
const allGone = '.'

// A tether is the warden's end of one command.
type tether struct {
	conn   *net.UnixConn
	family family
	done   chan struct{}
}

// watch returns when the command's processes are gone. If nobody vouches for
// that, it kills those that it can recognise.
func (t *tether) watch() error {
	var last [1]byte
	if n, _ := t.conn.Read(last[:]); n == 1 && last[0] == allGone {
		return nil
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(retry) {
		members, err := t.family.members()
		if err != nil || len(members) == 0 {
			return errors.Join(errKeeperLost, err)
		}
		signalAll(members, syscall.SIGKILL)
	}
	return errKeeperLost
}

// release tells the keepers to end their commands and waits for them.
func release(ctx context.Context, tethers []*tether) error {
	if len(tethers) == 0 {
		return nil
	}
	for _, t := range tethers {
		_ = t.conn.CloseWrite() // Fails only if the keeper has already left.
		t.family.root.signal(syscall.SIGCONT)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	overdue := time.NewTicker(grace + grace/2)
	defer overdue.Stop()
	for _, t := range tethers {
		for waiting := true; waiting; {
			select {
			case <-t.done:
				waiting = false
			case <-ctx.Done():
				return ctx.Err()
			case <-overdue.C:
				for _, late := range tethers {
					late.takeOver()
				}
			}
		}
	}
	return nil
}

// takeOver does the work of a keeper that its command keeps stopping.
func (t *tether) takeOver() {
	select {
	case <-t.done:
	default:
		t.family.signal(syscall.SIGKILL)
		t.family.root.signal(syscall.SIGCONT)
	}
}
