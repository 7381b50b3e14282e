package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// proofLimit only keeps a broken bwrap from holding up every spawn.
const proofLimit = 30 * time.Second

// chosen remembers each success of Choose, by the path of bwrap.
var chosen sync.Map

// Choose returns the best sandbox that is seen to confine a command here, or why each does not.
// bwrap is that program's path, if there is one. The proof writes in scratchDir.
func Choose(bwrap, scratchDir string) (Sandbox, error) {
	known, _ := chosen.Load(bwrap)
	if s, ok := known.(Sandbox); ok {
		return s, nil
	}
	var causes []string
	for _, s := range candidates(bwrap) {
		err := s.prove(scratchDir)
		if err == nil {
			chosen.Store(bwrap, s)
			return s, nil
		}
		causes = append(causes, fmt.Sprintf("%s: %v", s.Kind, err))
	}
	return Sandbox{}, errors.New(strings.Join(causes, "; "))
}

// candidates has bubblewrap first. It gives commands pseudo-terminals and protects modes and times, which no Landlock
// does. Landlock also lets any file be truncated before Linux 6.2, and refuses renames across directories before 5.19.
func candidates(bwrap string) []Sandbox {
	if runtime.GOOS == "darwin" {
		return []Sandbox{{Kind: Seatbelt, Program: seatbeltProgram}}
	}
	return []Sandbox{{Kind: Bubblewrap, Program: bwrap}, {Kind: Landlock}}
}

// prove has a command try one write that its policy allows, and one that it does not.
func (s Sandbox) prove(scratchDir string) error {
	if s.Kind != Landlock && s.Program == "" {
		return errors.New("it is not on PATH")
	}
	dir, err := os.MkdirTemp(scratchDir, "sandbox")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	granted := filepath.Join(resolved, "granted")
	if err := os.Mkdir(granted, 0o700); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(context.Background(), proofLimit)
	defer cancel()
	var output strings.Builder
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "(echo >forbidden) 2>/dev/null; echo >granted/allowed")
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = resolved, &output, time.Second
	if err := s.Start(cmd, Policy{Writable: []string{granted}}); err != nil {
		return err
	}
	err = cmd.Wait()
	switch {
	case exists(filepath.Join(dir, "forbidden")):
		return errors.New("it let a forbidden write through")
	case err != nil:
		return fmt.Errorf("%w (%s)", err, strings.TrimSpace(output.String()))
	case !exists(filepath.Join(granted, "allowed")):
		return errors.New("it did not run the command")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
