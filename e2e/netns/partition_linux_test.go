//go:build slow

package netns

import (
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/api"
	"troupe/internal/scripted"
)

var login = broker.Alice + ":" + broker.Password(broker.Alice)

func TestAPartitionedNodeStopsItsCommandsItsRunGoesOnAndItsLateWorkComesHome(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNetwork(t)
	b := broker.Start(t, broker.Options{TLS: true, Host: bridgeAddress})
	n.Write(n.State("cluster.creds"), login)
	n.Write(n.State("cluster-ca.pem"), b.CA)
	n.Configure("workers: 0\nmachines: {lease: 6s}\ncluster: " + b.URL + "\n")
	laptop := n.addHost()
	laptop.troupe(n.Rig, "machine", "list").Wait().Exits(0)

	first, cable := n.join(b, "first")
	held := flock.New(first.Write(t.TempDir()+"/held", ""))
	commandRuns := func() bool {
		defer held.Close()
		free, err := held.TryLock()
		rig.Must(t, err)
		return !free
	}
	w := n.Actor(scripted.Bash("echo early > early"))
	n.Spawn("--label", "w", "--worktree", w.Brief)
	turn := w.Next()
	rig.Equal(t, "the key", turn.Key, first.Key)
	n.awaitRef("refs/troupe/sent", "early")
	second, _ := n.join(b, "second")
	turn.Reply(scripted.Bash("echo late > late; flock " + held.Path() + " sleep 600"))
	rig.Until(t, "the command to start", commandRuns)

	cable.unplug()
	rig.Until(t, "the command to stop", func() bool { return !commandRuns() })
	turn = w.Next()
	rig.Equal(t, "the key after the partition", turn.Key, second.Key)
	rig.Equal(t, "it is warned that files may be missing", turn.Has("may be missing"), true)
	n.Machine("first", func(m api.Machine) bool { return m.State != api.MachinePresent })
	turn.Reply(scripted.Bash("cat early > again"))
	turn = w.Next()

	cable.plugIn()
	late := n.awaitRef("refs/troupe/late", "late")
	turn.Reply(scripted.Say("Done."))
	n.Troupe("wait", "w").Exits(0).Prints("it moved from first to second")
	n.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", n.filesOn("main"), "README.md again early")
	rig.Equal(t, "what was kept", n.filesOn(late), "README.md early late")

	again := n.Actor(scripted.Say("Here again."))
	n.Troupe("run", "--on", "first", again.Brief).Exits(0).Prints("Here again.", "machine: first")
	rig.Equal(t, "the daemon's namespace", namespaceOf(t, n.Status().PID), namespaceOf(t, laptop.pid))
}

func TestABrokerBeyondLoopbackIsRefusedWithoutTLSOrItsCA(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNetwork(t)
	plain, secure := broker.Start(t, broker.Options{Host: bridgeAddress}), broker.Start(t, broker.Options{TLS: true, Host: bridgeAddress})
	n.Write(n.State("cluster.creds"), login)
	h := n.addHost()
	h.troupe(n.Rig, "node", "--join", plain.URL).Wait().Exits(1).Warns("has no TLS, which is required beyond loopback")
	h.troupe(n.Rig, "node", "--join", secure.URL).Wait().Exits(1).Warns("give the CA")
	n.Configure("cluster: " + plain.URL + "\n")
	listed := h.troupe(n.Rig, "machine", "list").Wait()
	rig.Contains(t, listed.Stdout+listed.Stderr, "has no TLS")
}

// join starts a node on a host of its own.
func (n *network) join(b *broker.Broker, name string) (*rig.Node, host) {
	node, h := n.Node(name, b.URL, login, 1), n.addHost()
	node.Write(node.State("cluster-ca.pem"), b.CA)
	p := h.troupe(node.Rig, "node", "--join", b.URL, "--name", name, "--slots", "1")
	n.T.Cleanup(func() {
		rig.Must(n.T, p.Process.Signal(syscall.SIGTERM))
		if p.Wait(); n.T.Failed() {
			n.T.Logf("the log of %s:\n%s", name, p.Err)
		}
	})
	n.AwaitNodes(node)
	return node, h
}

// awaitRef waits until some ref under a prefix has a file, and returns that ref.
func (n *network) awaitRef(prefix, file string) (found string) {
	rig.Until(n.T, file+" under "+prefix, func() bool {
		found = n.Git("for-each-ref", "--count=1", "--format=%(refname)", prefix)
		return found != "" && n.Git("ls-tree", "--name-only", found, "--", file) != ""
	})
	return found
}

func (n *network) filesOn(commit string) string {
	return strings.ReplaceAll(n.Git("ls-tree", "-r", "--name-only", commit), "\n", " ")
}
