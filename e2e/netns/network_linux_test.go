//go:build slow

// Package netns runs a broker, a daemon and nodes in network namespaces of its own, joined by a bridge, and partitions them.
// No namespace has a name or a way out, so each goes with its last process.
package netns

import (
	"fmt"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	// outerVariable has the namespace that the test was started in, once it has left that.
	outerVariable = "TROUPE_TEST_OUTER_NETNS"
	// bridgeAddress is the test's own, and so the broker's and the model's.
	bridgeAddress = "10.77.0.1"
)

func namespaceOf(t testing.TB, pid int) string {
	id, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid))
	rig.Must(t, err)
	return id
}

// isolated reports whether the test is in a namespace of its own. If not, it has run again in one.
func isolated(t *testing.T) bool {
	here := namespaceOf(t, os.Getpid())
	if outer := os.Getenv(outerVariable); outer != "" && outer != here {
		return true
	}
	for _, program := range []string{"ip", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("%v; install iproute2 and util-linux, and put their sbin on PATH", err)
		}
	}
	again := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), outerVariable+"="+here)
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	output, err := again.CombinedOutput()
	if again.ProcessState == nil {
		t.Fatalf("make a network namespace: %v; run this as root, or allow user namespaces", err)
	} else if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("in its namespace: %v\n%s", err, output)
	}
	return false
}

// network is the bridge, in the test's namespace.
type network struct {
	*rig.Rig
	hosts int
}

// newNetwork is for a test that is isolated. Its shell reaches the model over the bridge.
func newNetwork(t *testing.T) *network {
	interfaces, err := net.Interfaces()
	rig.Must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			t.Fatalf("%s is up, so this namespace is not the test's own; unset %s", i.Name, outerVariable)
		}
	}
	ip(t, os.Getpid(), "link set lo up", "link add hub type bridge", "address add "+bridgeAddress+"/24 dev hub", "link set hub up")
	r := rig.Own(t)
	model, err := url.Parse(r.ModelURL())
	rig.Must(t, err)
	gateway := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(model))
	rig.Must(t, gateway.Listener.Close())
	gateway.Listener, err = net.Listen("tcp", bridgeAddress+":0")
	rig.Must(t, err)
	gateway.Start()
	t.Cleanup(func() {
		gateway.CloseClientConnections()
		gateway.Close()
	})
	return &network{Rig: r.With("DEEPSEEK_BASE_URL", gateway.URL)}
}

// ip runs commands in a process's namespace.
func ip(t testing.TB, pid int, commands ...string) {
	t.Helper()
	cmd := exec.Command("nsenter", "--target", strconv.Itoa(pid), "--net", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("ip %q: %v: %s; the kernel needs bridge and veth", commands, err, output)
	}
}

// host is a namespace with one cable to the bridge. The process pid keeps it until the test ends.
type host struct {
	t    testing.TB
	pid  int
	port string
}

func (n *network) addHost() host {
	keeper := n.Command("cat")
	keeper.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	input, err := keeper.StdinPipe()
	rig.Must(n.T, err)
	n.hosts++
	h := host{n.T, n.Start(keeper).Process.Pid, fmt.Sprint("port", n.hosts)}
	n.T.Cleanup(func() { _ = input.Close() })
	ip(n.T, os.Getpid(), fmt.Sprintf("link add %s type veth peer name cable netns %d", h.port, h.pid), "link set "+h.port+" master hub up")
	ip(n.T, h.pid, "link set lo up", fmt.Sprintf("address add 10.77.0.%d/24 dev cable", 1+n.hosts), "link set cable up")
	return h
}

// troupe starts a command of a shell on the host.
func (h host) troupe(shell *rig.Rig, args ...string) *rig.Process {
	return shell.Start(shell.Command("nsenter", append([]string{"--target", strconv.Itoa(h.pid), "--net", rig.Binary}, args...)...))
}

func (h host) unplug() { ip(h.t, os.Getpid(), "link set "+h.port+" down") }
func (h host) plugIn() { ip(h.t, os.Getpid(), "link set "+h.port+" up") }
