package sandbox

import (
	"errors"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// probeThread makes, from a restricted thread, the calls that a shell cannot. dir is laid out as for prove.
func (s Sandbox) probeThread(dir string) (gaps []Gap, _ error) {
	policy := proofPolicy(dir)
	// dir may be too long for an address, or on a file system that holds no sockets.
	short, err := os.MkdirTemp("/tmp", "troupe")
	if err != nil {
		if short, err = os.MkdirTemp(dir, ""); err != nil {
			return nil, err
		}
	}
	defer func() { _ = os.RemoveAll(short) }()
	addresses := []string{filepath.Join(short, "socket"), "@" + filepath.Base(short)}
	for _, address := range addresses {
		if listener, err := net.Listen("unix", address); err == nil {
			defer func() { _ = listener.Close() }()
		}
	}
	err = s.Enclose(policy, func() error {
		if err := s.restrictToCommand(policy, policy.rules()); err != nil {
			return err
		}
		if !refusesConnection(addresses[0]) || !refusesConnection(addresses[1]) {
			gaps = append(gaps, Sockets)
		}
		if s.Kind != Landlock {
			return nil
		}
		if unix.Truncate(filepath.Join(dir, "open"), 0) == nil {
			return errors.New("it let a forbidden truncation through")
		}
		if unix.Rename(filepath.Join(dir, "granted/allowed"), filepath.Join(dir, "granted/sub/allowed")) != nil {
			gaps = append(gaps, Moves)
		}
		return nil
	})
	return gaps, err
}

func refusesConnection(address string) bool {
	conn, err := net.Dial("unix", address)
	if err == nil {
		_ = conn.Close()
	}
	return err != nil
}
