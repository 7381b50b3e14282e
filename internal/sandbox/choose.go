package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// proofLimit only keeps a broken bwrap from holding up every spawn.
const proofLimit = 30 * time.Second

// chosen remembers each success of Choose, by the path of bwrap and the file systems.
var chosen sync.Map

// Choose returns the best sandbox that is seen to confine a command here, or why each does not. bwrap is that
// program's path, if there is one. The proof writes in the first of the directories on each file system.
func Choose(bwrap string, dirs ...string) (Sandbox, error) {
	var devices []string
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		var info syscall.Stat_t
		_ = syscall.Stat(dir, &info) // The proof fails on one that is missing.
		device := fmt.Sprint(info.Dev)
		defer func() { devices = append(devices, device) }()
		return slices.Contains(devices, device)
	})
	key := fmt.Sprint(bwrap, slices.Compact(devices))
	known, _ := chosen.Load(key)
	if s, ok := known.(Sandbox); ok {
		return s, nil
	}
	var causes []string
	for _, s := range candidates(bwrap) {
		err := s.proveIn(dirs)
		if err == nil {
			chosen.Store(key, s)
			return s, nil
		}
		causes = append(causes, fmt.Sprintf("%s: %v", s.Kind, err))
	}
	return Sandbox{}, errors.New(strings.Join(causes, "; "))
}

// candidates has bubblewrap first. It gives commands pseudo-terminals, protects modes and times, and hides a path
// in a writable directory at no cost to that directory. No Landlock does those. Signals and sockets are confined under both.
func candidates(bwrap string) []Sandbox {
	if runtime.GOOS == "darwin" {
		return []Sandbox{{Kind: Seatbelt, Program: seatbeltProgram}}
	}
	return []Sandbox{{Kind: Bubblewrap, Program: bwrap}, {Kind: Landlock}}
}

func (s *Sandbox) proveIn(dirs []string) error {
	if s.Kind != Landlock && s.Program == "" {
		return errors.New("it is not on PATH")
	}
	for _, dir := range dirs {
		gaps, err := s.prove(dir)
		if err != nil {
			return fmt.Errorf("in %s, %w", dir, err)
		}
		s.Gaps = append(s.Gaps, gaps...)
	}
	slices.Sort(s.Gaps)
	s.Gaps = slices.Compact(s.Gaps)
	return nil
}

func proofPolicy(dir string) Policy {
	return Policy{Writable: []string{filepath.Join(dir, "granted")}, Hidden: []string{filepath.Join(dir, "secret")}}
}

// proofScript is given this process's id, and sends it a signal that does nothing. It names each attempt that gets through.
const proofScript = `set -e; : <open; echo >granted/allowed; exec 2>/dev/null
if true >forbidden; then echo write; fi
if true <secret; then echo read; fi
if true </proc/$1/environ; then echo environment; fi
if kill -s URG $1; then echo signal; fi`

// prove has a command try what its policy allows, and what it does not.
func (s Sandbox) prove(parent string) ([]Gap, error) {
	dir, err := os.MkdirTemp(parent, ".troupe-proof")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	resolved, _ := resolver{}.resolve(dir)
	err = errors.Join(os.MkdirAll(filepath.Join(dir, "granted", "sub"), 0o700),
		os.WriteFile(filepath.Join(dir, "open"), nil, 0o600), os.WriteFile(filepath.Join(dir, "secret"), nil, 0o600))
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(context.Background(), proofLimit)
	defer cancel()
	var passed, complaints strings.Builder
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", proofScript, "sh", strconv.Itoa(os.Getpid()))
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = resolved, &passed, &complaints, time.Second
	policy := proofPolicy(resolved)
	if err := s.Enclose(policy, func() error { return s.start(cmd, policy) }); err != nil {
		return nil, err
	}
	err = cmd.Wait()
	switch through := strings.Fields(passed.String()); {
	case len(through) > 0 && through[0] != "signal":
		return nil, fmt.Errorf("it let a forbidden %s through", strings.Replace(through[0], "environment", "read of troupe's environment", 1))
	case err != nil:
		return nil, fmt.Errorf("%w (%s)", err, strings.TrimSpace(complaints.String()))
	case !exists(filepath.Join(dir, "granted", "allowed")):
		return nil, errors.New("it did not run the command")
	}
	gaps, err := s.probeThread(resolved)
	if passed.Len() > 0 {
		gaps = append(gaps, Signals)
	}
	return gaps, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
