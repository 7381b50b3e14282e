package socket

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// This is the way of macOS, which has no /proc.
func TestAShortLinkReachesASocketInADeepHome(t *testing.T) {
	links, deep, gone := filepath.Join(shortTempDir(t), "links"), filepath.Join(t.TempDir(), strings.Repeat("long-", 30)), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.Mkdir(deep, 0o700))
	stale, err := shortLink(links, gone)
	must(err)
	must(os.Remove(gone))

	link, err := shortLink(links, deep)
	must(err)
	listener, err := net.Listen("unix", filepath.Join(link, DaemonSocket))
	must(err)
	defer listener.Close()
	_, err = os.Stat(filepath.Join(deep, DaemonSocket))
	must(err)
	if again, err := shortLink(links, deep); again != link {
		t.Errorf("a client got %q (%v), and the daemon %q", again, err, link)
	}
	if _, err := os.Lstat(stale); err == nil {
		t.Error("the link to a home that has gone is still there")
	}
	if _, err := shortLink(deep, deep); err == nil || !strings.Contains(err.Error(), "TROUPE_HOME") {
		t.Errorf("with a deep cache too: %v", err)
	}
}

// shortTempDir is unlike t.TempDir, whose name holds the test's.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
