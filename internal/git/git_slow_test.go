//go:build slow

package git

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAQuickCommandThatIsStoppedStillRemovesItsLock(t *testing.T) {
	dir := t.TempDir()
	program, pipe := filepath.Join(dir, "git"), filepath.Join(dir, "pipe")
	const script = "#!/bin/sh\n: >ref.lock; echo >pipe; sleep 0.1; rm ref.lock\n"
	if os.WriteFile(program, []byte(script), 0o700) != nil || syscall.Mkfifo(pipe, 0o600) != nil {
		t.Fatal("cannot write in", dir)
	}
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(pipe)
		stop()
	}()
	err := New(program, os.Environ(), nil).in(dir).run(ctx, "update-ref")
	if _, gone := os.Stat(filepath.Join(dir, "ref.lock")); err == nil || gone == nil {
		t.Errorf("it returned %v, and the lock %v", err, gone)
	}
}
