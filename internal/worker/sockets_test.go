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
	for _, c := range []struct {
		command, output string
		want            bool
	}{
		{"curl --unix-socket " + socket + " http://x/", "curl: (7) Failed to connect to x port 80", true},
		{`python3 -c "s.connect('` + socket + `')"`, "Traceback\nPermissionError: [Errno 13] Permission denied\n", true},
		{"curl --unix-socket " + socket + " http://x/", "curl: (22) 404", false},
		{"curl http://x/", "curl: (7) Failed to connect to x port 80", false},
	} {
		if got := p.FindDenialOf(c.command, 1, c.output, nil).Line; strings.Contains(got, remedy) != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
