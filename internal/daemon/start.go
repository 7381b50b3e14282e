package daemon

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

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
)

// daemonVariables are all that the daemon inherits. Workers get their own client's environment.
var daemonVariables = []string{"HOME", "PATH", "TMPDIR", "TZ", "GORACE", "GOCOVERDIR"}

// dialOrStart connects to the daemon, starting it if there is none or only one from before an upgrade.
// Of many first clients one does so, and the lock keeps an old daemon's clients from restarting that.
func dialOrStart(ctx context.Context, troupeHome home.Dir) (*link, error) {
	l, err := dial(ctx, troupeHome)
	switch {
	case err == nil && !l.outdated():
		return l.ifCompatible()
	case err == nil:
		l.close()
	case !errors.Is(err, ErrNotRunning):
		return nil, err
	}
	lock := flock.New(troupeHome.Join(socketDir, startLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	if l, err = dial(ctx, troupeHome); err == nil {
		if !l.outdated() {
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

func (l *link) outdated() bool {
	if l.greeting.Protocol != protocolVersion {
		return l.greeting.Protocol < protocolVersion
	}
	_, built, err := executable()
	return err == nil && built > l.greeting.Built
}

func (l *link) ifCompatible() (*link, error) {
	if l.greeting.Protocol == protocolVersion {
		return l, nil
	}
	l.close()
	return nil, run.Errorf(run.InvalidRequest, "the daemon belongs to a newer troupe (protocol %d; this one speaks %d); "+
		"use that troupe, or end its daemon with `troupe daemon stop`", l.greeting.Protocol, protocolVersion)
}

func start(ctx context.Context, troupeHome home.Dir) error {
	self, _, err := executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(troupeHome.Join(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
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
	cmd := exec.Command(self, Command)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = "/", env.List(), log, []*os.File{reporter}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), reporter.Close()); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // a client with a standing connection outlives its daemon

	defer context.AfterFunc(ctx, func() { _ = report.Close() })()
	word, _ := io.ReadAll(report)
	switch {
	case string(word) == readyWord:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case len(word) == 0:
		return fmt.Errorf("%w as it started", errDisconnected)
	}
	return run.Errorf(run.Internal, "the daemon did not start: %s", strings.TrimSpace(string(word)))
}

// executable is this program's path, and when it was built.
func executable() (path string, built int64, err error) {
	if path, err = os.Executable(); err != nil {
		return "", 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", 0, err
	}
	return path, info.ModTime().UnixNano(), nil
}
