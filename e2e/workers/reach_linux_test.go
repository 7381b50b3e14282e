package workers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

const connectTo = `perl -MIO::Socket::UNIX -e 'print IO::Socket::UNIX->new(Peer => shift) ? "connected" : $!' `

// usersSocket lies in the temp directory, which workers may write, as tmux's and the SSH agent's do.
func usersSocket(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "troupe-test")
	rig.Must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	rig.Must(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), os.Remove(dir) })
	return listener.Addr().String()
}

func TestAWorkerReachesNoProcessOrSocketOfTheUsers(t *testing.T) {
	r := rig.Shared(t)
	users := exec.Command("cat")
	input, err := users.StdinPipe()
	rig.Must(t, err)
	rig.Must(t, users.Start())
	got := results(r, scripted.Bash(fmt.Sprint("kill ", users.Process.Pid)), scripted.Bash(connectTo+usersSocket(t)))
	rig.Must(t, input.Close())
	rig.Must(t, users.Wait())
	rig.Contains(t, got[0], "Operation not permitted")
	rig.Contains(t, got[1], "Permission denied")
}
