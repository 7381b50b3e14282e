//go:build !linux

package sandbox

import "errors"

// Seatbelt is a program, which needs nothing of the thread that starts it.

func onDisposableThread(f func() error) error { return f() }

func (Sandbox) restrictToRun(Policy) error { return nil }

func (s Sandbox) restrictToCommand(Policy, rules) error {
	if s.Kind != Seatbelt {
		return errors.ErrUnsupported
	}
	return nil
}

func (Sandbox) probeThread(string) ([]Gap, error) { return nil, nil }
