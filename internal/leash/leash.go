// Package leash ends every process that a run started, and no other.
//
// A command runs behind a prefix, which puts two processes above it. The front
// is the one that the caller waits for and signals. The keeper is the command's
// parent and stays for as long as anything that the command started is alive.
// It ends those processes when its connection to the daemon's Warden closes,
// which also happens when the daemon is killed.
package leash

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 500 * time.Millisecond
	// retry is the pause before looking again for processes that survived.
	retry = 20 * time.Millisecond
	// patience bounds End when a process can't be killed.
	patience = 10 * time.Second
)

// errKeeperLost means that End stopped every process it could find, but can't
// prove that it found them all.
var errKeeperLost = errors.New("a command's keeper process was killed, so a process that cleared its environment may still be running")

// A Leash holds the processes of one run.
type Leash struct {
	warden *Warden
	id     string
	token  string

	// Guarded by warden.mu.
	tethers map[*tether]struct{}
	failure error
}

// Prefix returns the arguments to put before a command's own. The result exits
// as the command does, or with 125 if the command was refused or lost its
// keeper, 126 if it can't be run and 127 if it wasn't found.
func (l *Leash) Prefix() []string {
	return []string{l.warden.self, Command, l.warden.socket, l.token, roleFront}
}

// End stops every process started under the leash and refuses later commands.
// It returns nil only once they are all gone, and gives up after ten seconds or
// when ctx ends; the keepers go on trying. It may be called again.
func (l *Leash) End(ctx context.Context) error {
	w := l.warden
	w.mu.Lock()
	delete(w.leashes, l.token)
	tethers := slices.Collect(maps.Keys(l.tethers))
	w.mu.Unlock()

	if err := release(ctx, tethers); err != nil {
		return fmt.Errorf("processes of %s are still running: %w", l.id, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if l.failure != nil {
		return fmt.Errorf("end the processes of %s: %w", l.id, l.failure)
	}
	return nil
}

// EndDuring ends the leash while a session closes, which spares DSH its wait for a command that ignores SIGTERM.
func (l *Leash) EndDuring(closeSession func()) error {
	ended := make(chan error, 1)
	go func() { ended <- l.End(context.Background()) }()
	closeSession()
	return <-ended
}
