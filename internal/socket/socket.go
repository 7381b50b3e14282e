// Package socket is what the daemon and its clients agree on besides the methods: files, framing, errors and the start.
package socket

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"troupe/internal/home"
)

// DaemonCommand is the first argument with which the troupe executable is the daemon. That writes ReadyWord on fd 3.
const (
	DaemonCommand = "_daemon"
	ReadyWord     = "ready"
)

// HelloLimit is how long either side waits for the other's first message.
const HelloLimit = 30 * time.Second

// What the daemon keeps in TROUPE_HOME.
const (
	Dir           = "run"
	ProofDir      = "proof"
	DaemonSocket  = "daemon.sock"
	LeashSocket   = "leash.sock"
	DaemonLock    = "daemon.lock"
	StartLock     = "start.lock"
	LogFile       = "daemon.log"
	StoreFile     = "troupe.db"
	maxSocketPath = 103 // on macOS; Linux allows four more
)

// ShortDir is a name for the sockets' directory that leaves room for theirs. It holds until release.
func ShortDir(troupeHome home.Dir) (dir string, release func(), err error) {
	if dir, err = troupeHome.Private(Dir); err != nil {
		return "", nil, err
	}
	if len(filepath.Join(dir, DaemonSocket)) <= maxSocketPath {
		return dir, func() {}, nil
	}
	if runtime.GOOS == "linux" {
		open, err := os.Open(dir)
		if err != nil {
			return "", nil, err
		}
		return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), open.Fd()), func() { _ = open.Close() }, nil
	}
	cacheDir, err := home.Cache()
	if err != nil {
		return "", nil, err
	}
	link, err := shortLink(filepath.Join(cacheDir, "sockets"), dir)
	return link, func() {}, err
}

// shortLink is a lasting symlink to dir. It must not be in a temp directory, where a worker could redirect it.
func shortLink(parent, dir string) (string, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	links, _ := os.ReadDir(parent) // those of homes that have gone can wait
	for _, link := range links {
		if _, err := os.Stat(filepath.Join(parent, link.Name())); errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(filepath.Join(parent, link.Name()))
		}
	}
	link := filepath.Join(parent, fmt.Sprintf("%.8x", sha256.Sum256([]byte(dir))))
	if len(filepath.Join(link, DaemonSocket)) > maxSocketPath {
		return "", fmt.Errorf("%s is too long a path for a socket; set TROUPE_HOME to a shorter one", dir)
	}
	err := os.Symlink(dir, link)
	if target, _ := os.Readlink(link); target == dir {
		return link, nil
	}
	return "", err
}

// ResetDirs closes the socket's directory to other users, and clears what unfinished proofs left.
func ResetDirs(troupeHome home.Dir) error {
	proofs := troupeHome.Join(Dir, ProofDir)
	return errors.Join(os.Chmod(troupeHome.Join(Dir), 0o700), os.RemoveAll(proofs), os.Mkdir(proofs, 0o700))
}

func Listen(path string) (*net.UnixListener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	return listener, os.Chmod(path, 0o600)
}
