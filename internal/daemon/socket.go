package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"troupe/internal/home"
)

// What the daemon keeps in TROUPE_HOME.
const (
	socketDir     = "run"
	proofDir      = "proof"
	daemonSocket  = "daemon.sock"
	leashSocket   = "leash.sock"
	daemonLock    = "daemon.lock"
	startLock     = "start.lock"
	logFile       = "daemon.log"
	storeFile     = "troupe.db"
	maxSocketPath = 103 // on macOS; Linux allows four more
)

// shortSocketDir is a name for the sockets' directory that leaves room for theirs. It holds until release.
func shortSocketDir(troupeHome home.Dir) (dir string, release func(), err error) {
	if dir, err = troupeHome.Private(socketDir); err != nil {
		return "", nil, err
	}
	if len(filepath.Join(dir, daemonSocket)) <= maxSocketPath {
		return dir, func() {}, nil
	}
	if runtime.GOOS == "linux" {
		open, err := os.Open(dir)
		if err != nil {
			return "", nil, err
		}
		return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), open.Fd()), func() { _ = open.Close() }, nil
	}
	temp, err := os.MkdirTemp("", "troupe")
	if err != nil {
		return "", nil, err
	}
	link := filepath.Join(temp, "s")
	return link, func() { _ = os.RemoveAll(temp) }, os.Symlink(dir, link)
}
