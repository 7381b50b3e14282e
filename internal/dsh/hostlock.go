package dsh

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	psprocess "github.com/shirou/gopsutil/v4/process"
)

// Two writers corrupt a session for good. So a host inherits a locked file, and a session is opened
// again only once the lock of every host that may have had it is free.

func lockPath(dir string) string { return filepath.Join(dir, "lock") }

func lockHostDir(dir string) (*os.File, error) {
	lock, err := os.OpenFile(lockPath(dir), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func recordOwner(lock *os.File, pid int) error {
	_, err := fmt.Fprintln(lock, pid)
	return err
}

// clearHostDir waits for the host that owns dir to exit, kills it if it will not, and removes dir.
func clearHostDir(dir string) error {
	if !awaitUnlocked(dir, 2*time.Second) {
		killOwner(dir)
		if !awaitUnlocked(dir, exitGrace) {
			return fmt.Errorf("an earlier DSH host still holds %s; end the process that has it open", lockPath(dir))
		}
	}
	return os.RemoveAll(dir)
}

func awaitUnlocked(dir string, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	lock := flock.New(lockPath(dir))
	defer func() { _ = lock.Close() }()
	locked, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	return locked || errors.Is(err, fs.ErrNotExist)
}

// killOwner kills the members of the host's process group. Each must prove to be ours by working in
// the host's own directory, which a process that merely got a reused id does not.
func killOwner(dir string) {
	text, err := os.ReadFile(lockPath(dir))
	if err != nil {
		return
	}
	var group int
	if _, err := fmt.Sscan(string(text), &group); err != nil || group <= 1 {
		return
	}
	candidates, _ := psprocess.Processes()
	for _, candidate := range candidates {
		if pgid, err := syscall.Getpgid(int(candidate.Pid)); err != nil || pgid != group {
			continue
		}
		// On Linux this handle pins the process, so the proof below holds when the signal goes.
		handle, err := os.FindProcess(int(candidate.Pid))
		if err != nil {
			continue
		}
		if cwd, err := candidate.Cwd(); err == nil && cwd == filepath.Join(dir, "cwd") {
			_ = handle.Kill()
		}
		_ = handle.Release()
	}
}
