package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/socket"
)

// daemonVariables are all that the daemon inherits. Workers get their own client's environment.
var daemonVariables = []string{"HOME", "PATH", "TMPDIR", "TZ", "GORACE", "GOCOVERDIR"}

// dialOrStart connects to the daemon, starting it if there is none or only one from before an upgrade.
// Of many first clients one does so, and the lock keeps an old daemon's clients from restarting that.
func dialOrStart(ctx context.Context, troupeHome home.Dir) (*link, error) {
	l, err := dial(ctx, troupeHome)
	switch {
	case err == nil && !l.outdated(ctx):
		return l.ifCompatible()
	case err == nil:
		l.close()
	case !errors.Is(err, ErrNotRunning):
		return nil, err
	}
	lock := flock.New(troupeHome.Join(socket.Dir, socket.StartLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); sandboxed(err) { // as on a node, which has no daemon
		return nil, workerError(troupeHome)
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	if l, err = dial(ctx, troupeHome); err == nil {
		if !l.outdated(ctx) {
			return l.ifCompatible()
		}
		err = l.shutDown(ctx) // its runs recover on the next daemon
		l.close()
	}
	if err != nil && !errors.Is(err, ErrNotRunning) {
		return nil, err
	}
	if err := start(ctx, troupeHome); err != nil {
		return nil, err
	}
	if l, err = dial(ctx, troupeHome); err != nil {
		return nil, err
	}
	return l.ifCompatible()
}

func (l *link) ifCompatible() (*link, error) {
	if l.greeting.Protocol == api.Version {
		return l, nil
	}
	l.close()
	return nil, run.Errorf(run.InvalidRequest, "the daemon belongs to a newer troupe (protocol %d; this one speaks %d); "+
		"use that troupe, or end its daemon with `troupe daemon stop`", l.greeting.Protocol, api.Version)
}

func start(ctx context.Context, troupeHome home.Dir) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(troupeHome.Join(socket.LogFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("%w; set TROUPE_HOME to a directory that you can write", err)
	}
	defer func() { _ = log.Close() }()
	report, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = report.Close() }()

	env := dsh.ParseEnv(os.Environ()).Only(func(name string) bool { return slices.Contains(daemonVariables, name) })
	env["TROUPE_HOME"] = string(troupeHome)
	cmd := exec.Command(self, socket.DaemonCommand)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = "/", env.List(), log, []*os.File{reporter}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), reporter.Close()); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // a client with a persistent connection outlives its daemon

	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	word, _ := io.ReadAll(report)
	switch {
	case string(word) == socket.ReadyWord:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(word) == 0:
		return fmt.Errorf("%w as it started", errDisconnected)
	}
	return run.Errorf(run.Internal, "the daemon did not start: %s", strings.TrimSpace(string(word)))
}
