package worker

import (
	"net"
	"os"
	"strings"
	"testing"

	"troupe/internal/config"
	"troupe/internal/home"
)

func TestARefusedSocketIsNamedWithItsRemedy(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "troupe-test")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket := followLinks(dir) + "/docker.sock"
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	p := Place{Dir: t.TempDir(), Home: home.Dir(t.TempDir()), Config: config.Default()}
	remedy := "add " + socket + " to `writable`"
	for _, line := range []string{
		"permission denied while trying to connect to the Docker daemon socket at unix://" + socket + ": Get",
		"error connecting to " + socket + " (Permission denied)", "Error: connect EACCES " + socket,
	} {
		if got := p.FindDenial(1, line, []string{"/tmp"}).Line; !strings.Contains(got, remedy) {
			t.Errorf("%s: got %q", line, got)
		}
		if got := p.FindDenial(1, line, []string{socket}).Line; strings.Contains(got, remedy) {
			t.Errorf("%s: it is granted, and got %q", line, got)
		}
	}
}
