// Package leash starts a run's commands in their sandbox, and ends every process that they started, and no other.
//
// A run's first command starts its supervisor, which is the parent of them all. It ends what descends from it when its
// connection to the daemon's Manager closes, which also happens when the daemon is killed. The supervisor's own parent,
// the reaper, is there for a command that stops or kills the supervisor.
//
// In place of a command, DSH starts a client. That hands its streams to the supervisor, passes signals on,
// and exits as the command does.
package leash

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"troupe/internal/sandbox"
)

const (
	// grace is the time between SIGTERM and SIGKILL.
	grace = 500 * time.Millisecond
	// retry is the pause before looking again for processes that survived.
	retry = 20 * time.Millisecond
	// patience bounds End when a process can't be killed.
	patience = 10 * time.Second
)

var (
	// errSupervisorLost means that End stopped every process it could find, but can't prove that it found them all.
	errSupervisorLost = errors.New("the run's supervisor process was killed, so a process that cleared its environment may still be running")
	errEnded          = errors.New("command not run: its run has ended")
	errParentKilled   = errors.New("the command was stopped because its parent process was killed")
)

// Confinement is how a leash's commands are sandboxed.
type Confinement struct {
	Sandbox sandbox.Sandbox
	Policy  sandbox.Policy
	// Off leaves commands unconfined, but for read-only ones.
	Off bool
	// Low runs commands at a lower priority than the user's.
	Low bool
}

// A Leash holds the processes of one run.
type Leash struct {
	manager     *Manager
	id          string
	token       string
	confinement Confinement

	mu    sync.Mutex
	ended bool
	// supervisors has more than one only if a command has killed its own. The last takes the commands.
	supervisors []*handle
}

// Prefix returns the arguments to put before a command's own. The result exits
// as the command does, or with 125 if the command was refused or lost its
// supervisor, 126 if it can't be run and 127 if it wasn't found.
func (l *Leash) Prefix() []string { return l.prefix(roleClient) }

// ReadOnlyPrefix is Prefix for a command that may write only the policy's Scratch.
func (l *Leash) ReadOnlyPrefix() []string { return l.prefix(roleReadOnlyClient) }

func (l *Leash) prefix(role string) []string {
	return []string{l.manager.self, Command, l.manager.socket, role, l.token}
}

// serve gives a command's files to the supervisor. It returns nil once finished closes, or else says why the command
// has no outcome. Until then the caller keeps the files open, so a client learns of a lost supervisor only when
// that one's processes are gone.
func (l *Leash) serve(files []*os.File, finished <-chan struct{}) error {
	supervisor, err := l.submit(files)
	if err != nil {
		return err
	}
	select {
	case <-finished:
		return nil
	case <-supervisor.done:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return errEnded
	}
	return errParentKilled
}

func (l *Leash) submit(files []*os.File) (*handle, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return nil, errEnded
	}
	if n := len(l.supervisors); n > 0 && l.supervisors[n-1].submit(files) == nil {
		return l.supervisors[n-1], nil
	}
	supervisor, err := l.manager.startSupervisor(l.confinement)
	if err != nil {
		return nil, fmt.Errorf("command not run: start the run's supervisor: %w", err)
	}
	l.supervisors = append(l.supervisors, supervisor)
	return supervisor, supervisor.submit(files)
}

// End stops every process started under the leash and refuses later commands.
// It returns nil only once they are all gone, and gives up after ten seconds or
// when ctx ends; the supervisor goes on trying. It may be called again.
func (l *Leash) End(ctx context.Context) error {
	l.manager.forget(l)
	l.mu.Lock()
	l.ended = true
	supervisors := slices.Clone(l.supervisors)
	l.mu.Unlock()

	if err := stopAll(ctx, supervisors); err != nil {
		return fmt.Errorf("processes of %s are still running: %w", l.id, err)
	}
	for _, supervisor := range supervisors {
		if supervisor.failure != nil {
			return fmt.Errorf("end the processes of %s: %w", l.id, supervisor.failure)
		}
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
