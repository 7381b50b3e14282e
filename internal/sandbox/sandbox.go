// Package sandbox starts commands that can write, read, signal and connect only where a policy says,
// under Landlock, bubblewrap or Seatbelt.
//
// On Linux there are two layers. The outer one, from Enclose, holds all of a run's commands, so that they can signal and
// connect to each other and nothing else. The inner one, from Start, has the rules for files, built anew for each command.
// What the kernel's Landlock is too old for, a seccomp filter hands to a monitor in the process that called Start.
package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
)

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
	// ABI is the version of Landlock to use. Zero is the kernel's.
	ABI int
	// Gaps are what Choose saw that it cannot do.
	Gaps []Gap
}

// Start starts cmd under the policy. It may change cmd's Path and Args. The calling process must have come from Enclose,
// and its descendants are the run.
func (s Sandbox) Start(cmd *exec.Cmd, policy Policy) error {
	return onDisposableThread(func() error { return s.start(cmd, policy) })
}

// Enclose calls start, which starts the process that will Start a run's commands.
func (s Sandbox) Enclose(policy Policy, start func() error) error {
	return onDisposableThread(func() error {
		if err := s.restrictToRun(policy); err != nil {
			return err
		}
		return start()
	})
}

// start restricts the calling thread and forks from it, so no helper program has to start first.
func (s Sandbox) start(cmd *exec.Cmd, policy Policy) error {
	r := policy.rules()
	switch s.Kind {
	case Landlock:
	case Bubblewrap:
		s.wrap(cmd, bubblewrapOptions(r))
	case Seatbelt:
		s.wrap(cmd, []string{"-p", seatbeltProfile(r, policy.sockets(), cmd.Env)})
	default:
		return errors.New("this machine has no working sandbox; on Linux, install bubblewrap")
	}
	err := s.restrictToCommand(policy, r)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil && s.Kind != Landlock {
		return fmt.Errorf("start %s: %w", s.Kind, err)
	}
	return err
}

func (s Sandbox) wrap(cmd *exec.Cmd, options []string) {
	cmd.Path, cmd.Args = s.Program, slices.Concat([]string{s.Program}, options, []string{"--"}, cmd.Args)
}

// Obstacle returns a hidden path that keeps commands from making files in dir, if there is one.
// Landlock can only allow, so around such a path it allows just what is already there.
func (s Sandbox) Obstacle(policy Policy, dir string) string {
	if s.Kind != Landlock {
		return ""
	}
	return policy.rules().hiddenIn(dir)
}

// Refusal is how programs word a write that this sandbox has refused.
func (s Sandbox) Refusal() string {
	return map[Kind]string{Bubblewrap: "read-only file system", Landlock: "permission denied", Seatbelt: "operation not permitted"}[s.Kind]
}
