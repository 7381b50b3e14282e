//go:build slow && linux

// Package ssh tests `troupe machine` against a real sshd on loopback.
package ssh

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/api"
)

func TestMain(m *testing.M) { rig.Main(m) }

// farKey is the other machine's own.
const farKey = "sk-far-0123456789abcdefghij"

// far is another machine: an sshd for each connection to a port of the test's, with a home of its own.
type far struct {
	// user is the shell on the user's machine, whose ssh knows this one as "spare".
	user       *rig.Rig
	home, port string
	// down makes the machine hang up on each new connection.
	down atomic.Bool
}

func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	if err != nil {
		t.Fatalf("%s is missing; on Debian, install openssh-client, openssh-server, zsh and fish", name)
	}
	return path
}

func newFar(t *testing.T, shell string) *far {
	r := rig.Own(t)
	// The home's name tests the quoting.
	f := &far{home: r.Home + " far's $home"}
	etc := r.Home + "-sshd"
	rig.Must(t, os.Mkdir(f.home, 0o700))
	rig.Must(t, os.Mkdir(etc, 0o700))
	if os.Getuid() == 0 {
		rig.Must(t, os.MkdirAll("/run/sshd", 0o755)) // the service would make it
	}
	for _, key := range []string{"host", "user"} {
		r.Start(r.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(etc, key))).Wait().Exits(0)
	}
	// The account's real shell only hands over to the one under test.
	settings := r.Write(filepath.Join(etc, "sshd_config"), fmt.Sprintf(`HostKey %[1]s/host
AuthorizedKeysFile %[1]s/user.pub
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
AcceptEnv *
SetEnv "HOME=%[2]s" SHELL=%[3]s
ForceCommand exec %[3]s -c "$SSH_ORIGINAL_COMMAND"
`, etc, f.home, program(t, shell)))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	rig.Must(t, err)
	_, f.port, _ = net.SplitHostPort(listener.Addr().String())
	sshd := program(t, "sshd")
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			cmd := exec.Command(sshd, "-i", "-f", settings, "-E", filepath.Join(etc, "log"))
			if cmd.Stdin, cmd.Stdout = socket, socket; !f.down.Load() && cmd.Start() == nil {
				serving.Go(func() { _ = cmd.Wait() })
			}
			_, _ = socket.Close(), conn.Close()
		}
	})

	// ssh finds its settings through the account and not HOME, so it is given them.
	config := r.Write(filepath.Join(etc, "ssh_config"), fmt.Sprintf(`Host spare
	HostName 127.0.0.1
	Port %[2]s
Host *
	IdentityFile %[1]s/user
	IdentitiesOnly yes
	UserKnownHostsFile %[1]s/known_hosts
	GlobalKnownHostsFile /dev/null
	StrictHostKeyChecking accept-new
	SendEnv DEEPSEEK_* *_KEY
	ControlMaster auto
	ControlPersist 10m
	ControlPath %[1]s/master
`, etc, f.port))
	r.Write(filepath.Join(etc, "bin", "ssh"), fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", program(t, "ssh"), config))
	f.user = r.With("PATH", filepath.Join(etc, "bin")+":"+r.Env["PATH"])
	t.Cleanup(func() {
		r.Troupe("daemon", "stop")
		_ = listener.Close()
		serving.Wait()
	})
	return f
}

// login writes a start-up file that makes noise, and sets what workers need.
func (f *far) login(file, key string) {
	env := f.user.With("DEEPSEEK_API_KEY", key, "HOME", "", "WHERE", "far").Env
	lines := []string{"echo Welcome; printf 'no end of line \\033[31m'; echo warning >&2\n"}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		lines = append(lines, fmt.Sprintf("export %s='%s'\n", name, env[name]))
	}
	f.user.Write(filepath.Join(f.home, file), strings.Join(lines, ""))
}

func (f *far) programs() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(f.home, ".troupe", "bin", "spare"))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func list(r *rig.Rig) []api.Machine {
	r.T.Helper()
	return rig.Decode[[]api.Machine](r.Troupe("machine", "list", "--json").Exits(0))
}

// await asks again and again, since no command follows the machines.
func await(r *rig.Rig, what string, done func() bool) {
	r.T.Helper()
	for began, tick := time.Now(), time.Tick(200*time.Millisecond); !done(); <-tick {
		if time.Since(began) > rig.Patience {
			r.T.Fatalf("%s never came: %+v", what, list(r))
		}
	}
}

func awaitState(r *rig.Rig, state string) (node api.Machine) {
	r.T.Helper()
	await(r, state, func() bool {
		if all := list(r); len(all) > 1 {
			node = all[1]
		}
		return node.State == state
	})
	return node
}

// descendants are those of a process of the test's that have a word among their arguments.
func descendants(t *testing.T, root int, word string) (found []*process.Process) {
	t.Helper()
	all, err := process.Processes()
	rig.Must(t, err)
	parents := map[int32]int32{}
	for _, p := range all {
		parents[p.Pid], _ = p.Ppid()
	}
	for _, p := range all {
		for at := parents[p.Pid]; at > 1; at = parents[at] {
			if int(at) != root {
				continue
			}
			if args, _ := p.CmdlineSlice(); word == "" || slices.Contains(args, word) {
				found = append(found, p)
			}
		}
	}
	return found
}

// nodes are the processes of this machine's nodes.
func (f *far) nodes(t *testing.T) []*process.Process {
	return slices.DeleteFunc(descendants(t, os.Getpid(), "_node"), func(p *process.Process) bool {
		line, _ := p.Cmdline()
		return !strings.HasPrefix(line, f.home)
	})
}
