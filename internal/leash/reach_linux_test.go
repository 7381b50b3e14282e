package leash

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"troupe/internal/sandbox"
)

// inEachSandbox runs a test under this kernel's Landlock, under versions that need the monitor, and under bubblewrap if it is on PATH.
func inEachSandbox(t *testing.T, test func(*testing.T, sandbox.Sandbox)) {
	kinds := []sandbox.Sandbox{{Kind: sandbox.Landlock}}
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		kinds = append(kinds, sandbox.Sandbox{Kind: sandbox.Bubblewrap, Program: bwrap})
	}
	newest := must(ll.LandlockGetABIVersion())
	for _, s := range kinds {
		for _, abi := range []int{1, 6, newest} {
			if s.ABI = abi; abi <= newest {
				t.Run(fmt.Sprint(s.Kind, "-", abi), func(t *testing.T) { test(t, s) })
			}
		}
	}
}

func TestACommandSignalsOnlyItsOwnRunInEachSandbox(t *testing.T) {
	inEachSandbox(t, func(t *testing.T, s sandbox.Sandbox) {
		m := newManager(t)
		own, other := m.New("own", Confinement{Sandbox: s}), m.New("other", Confinement{Sandbox: s})
		users, others := launch(t, command([]string{"sh"}, "-c", "echo $$; exec sleep 100")).process(), start(t, other.Prefix(), `sh -c "$idle"`).process()
		for _, target := range []int{users.pid, -users.group, others.pid, -others.group} {
			out := start(t, own.Prefix(), fmt.Sprint("kill -KILL -- ", target)).rest()
			equal(t, out, strings.Contains(out, "Operation not permitted"), true)
		}
		equal(t, "the others live", alive(users) && alive(others), true)

		for _, form := range []string{"%d", "-%d"} {
			earlier := start(t, own.Prefix(), `(setsid sh -c "$idle" &)`)
			stray := earlier.process()
			equal(t, "ending an earlier command's", start(t, own.ReadOnlyPrefix(), fmt.Sprintf("kill -- "+form, stray.pid)).rest(), "")
			earlier.rest()
		}
	})
}

func TestACommandReachesOnlyItsOwnAndGrantedSocketsInEachSandbox(t *testing.T) {
	const perl = `perl -MIO::Socket::UNIX -e '($name = shift) =~ s/^@/\0/; $| = 1; %s' `
	connect := fmt.Sprintf(perl, `print IO::Socket::UNIX->new(Peer => $name) ? "connected" : $!`)
	listen := fmt.Sprintf(perl, `$s = IO::Socket::UNIX->new(Local => $name, Listen => 9); print "tried\n"; <STDIN>`)
	inEachSandbox(t, func(t *testing.T, s sandbox.Sandbox) {
		dir := filepath.Dir(socketPath(t))
		check(os.Mkdir(dir+"/hidden", 0o700))
		check(os.Symlink("tmux", dir+"/link"))
		abstract := "@" + dir
		for _, address := range []string{dir + "/tmux", dir + "/docker", dir + "/hidden/agent", dir + "/hidden/gpg", abstract + "/bus"} {
			listener := must(net.Listen("unix", address))
			defer listener.Close()
		}
		m := newManager(t)
		confinement := Confinement{Sandbox: s, Policy: sandbox.Policy{Writable: []string{dir, dir + "/docker"}}}
		own, other := m.New("own", confinement), m.New("other", confinement)
		confinement.Policy = sandbox.Policy{Hidden: []string{dir + "/hidden"}, Sockets: []string{dir + "/hidden/agent"}}
		setup := m.New("setup", confinement)
		cd := "cd " + dir + "; "
		// The last two are taken, so they stay the user's.
		for _, address := range []string{"own", abstract + "/own", "tmux", abstract + "/bus"} {
			start(t, own.Prefix(), cd+listen+address).line()
		}
		for l, reaches := range map[*Leash]map[string]bool{
			own: {
				dir + "/own": true, abstract + "/own": true, "docker": true,
				"tmux": false, "link": false, abstract + "/bus": false, "hidden/agent": false,
			},
			other: {"own": false, abstract + "/own": false},
			setup: {"hidden/agent": true, "hidden/gpg": false, "docker": false},
		} {
			for address, want := range reaches {
				out := start(t, l.Prefix(), cd+connect+address).rest()
				equal(t, fmt.Sprintf("%s to %s: %s", l.id, address, out), out == "connected", want)
			}
		}
		stale := must(net.ListenUnix("unix", &net.UnixAddr{Name: dir + "/stale"}))
		stale.SetUnlinkOnClose(false)
		check(stale.Close())
		equal(t, "a stale one", start(t, own.Prefix(), cd+connect+"stale").rest(), "Connection refused")
		equal(t, "a missing one", start(t, own.Prefix(), cd+connect+"missing").rest(), "No such file or directory")
	})
}
