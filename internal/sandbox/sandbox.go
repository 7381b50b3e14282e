// Package sandbox starts commands that can write only where a policy says, under Landlock, bubblewrap or Seatbelt.
package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// Policy is what a command may do. It may read all that is not hidden, and always write /dev/null.
// Paths are absolute and need not exist. Of those that hold a file, the longest decides, and at a tie the one that allows.
type Policy struct {
	// Writable are directories, files or sockets, named without symlinks. What is writable is readable.
	Writable []string
	// Hidden are directories or files that can be neither read nor written. A symlink hides what it points at.
	Hidden []string
	// Readable lie in hidden paths, and can be read all the same. They are named without symlinks.
	Readable []string
	// Sockets are the Unix sockets of other programs that a command may connect to.
	Sockets []string
}

// ReadOnly is the policy with nothing writable.
func (p Policy) ReadOnly() Policy {
	p.Readable, p.Writable = slices.Concat(p.Readable, p.Writable), nil
	return p
}

// current leaves out a directory that has gone or become a symlink. A command could otherwise point one
// writable directory that lies in another at anything, for the next command to write.
func (p Policy) current() Policy {
	p.Writable = slices.DeleteFunc(slices.Clone(p.Writable), func(dir string) bool {
		resolved, err := filepath.EvalSymlinks(dir)
		return err != nil || resolved != dir
	})
	return p
}

// Kind names a mechanism.
type Kind string

// The mechanisms.
const (
	Bubblewrap Kind = "bubblewrap"
	Landlock   Kind = "Landlock"
	Seatbelt   Kind = "Seatbelt"
)

// Sandbox is a mechanism on this machine. The zero value starts nothing.
type Sandbox struct {
	Kind Kind
	// Program is the path of bwrap or sandbox-exec.
	Program string
}

// Start starts cmd under the policy, whose rules are built anew for each command. It may change cmd's Path and Args.
func (s Sandbox) Start(cmd *exec.Cmd, policy Policy) error {
	var options []string
	switch policy = policy.current(); s.Kind {
	case Landlock:
		return startUnderLandlock(cmd, policy)
	case Bubblewrap:
		options = bubblewrapOptions(policy)
	case Seatbelt:
		options = []string{"-p", seatbeltProfile(policy)}
	default:
		return errors.New("this machine has no working sandbox; on Linux, install bubblewrap")
	}
	cmd.Path, cmd.Args = s.Program, slices.Concat([]string{s.Program}, options, []string{"--"}, cmd.Args)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", s.Kind, err)
	}
	return nil
}

// Refusal is how programs word a write that this sandbox has refused.
func (s Sandbox) Refusal() string {
	return map[Kind]string{Bubblewrap: "read-only file system", Landlock: "permission denied", Seatbelt: "operation not permitted"}[s.Kind]
}
