// Package machines runs real nodes and a real nats-server, on loopback, over links that a test can cut.
package machines

import (
	"fmt"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

var login = broker.Alice + ":" + broker.Password(broker.Alice)

// shortLease is for a test that waits one out. It must still outlast a busy machine's pauses.
const shortLease = "machines: {lease: 6s}\n"

// fleet is a user whose settings name a cluster.
type fleet struct {
	*rig.Rig
	broker *broker.Broker
}

func newFleet(t *testing.T, settings string) fleet {
	f := fleet{rig.Own(t), broker.Start(t, broker.Options{})}
	f.Write(f.State("cluster.creds"), login)
	f.Configure(fmt.Sprintf("cluster: %s\n%s", f.broker.URL, settings))
	return f
}

// join starts a node, with a link of its own to the broker.
func (f fleet) join(name string, slots int) (*rig.Node, *broker.Proxy) {
	link := f.broker.Proxy(f.T)
	n := f.Node(name, link.URL, login, slots).Boot()
	f.AwaitNodes(n)
	return n, link
}

// does is a worker that runs a command and reports, in each of its turns.
func (f fleet) does(commands ...string) *rig.Actor {
	var replies []scripted.Reply
	for _, command := range commands {
		replies = append(replies, scripted.Bash(command), scripted.Say("Done as asked."))
	}
	return f.Actor(replies...)
}

// awaitRef waits until some ref under a prefix has a file, and returns that ref.
func (f fleet) awaitRef(prefix, file string) (found string) {
	f.T.Helper()
	rig.Until(f.T, file+" under "+prefix, func() bool {
		for ref := range strings.FieldsSeq(f.Git("for-each-ref", "--format=%(refname)", prefix)) {
			if found = ref; f.Git("ls-tree", "--name-only", ref, "--", file) != "" {
				return true
			}
		}
		return false
	})
	return found
}

func (f fleet) filesOn(commit string) string {
	return strings.ReplaceAll(f.Git("ls-tree", "-r", "--name-only", commit), "\n", " ")
}

// onNode is a shell test that passes only on a node.
func onNode(n *rig.Node) string { return fmt.Sprintf(`test "$HOME" = %q`, n.Home) }
