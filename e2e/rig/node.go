package rig

import (
	"slices"
	"strconv"
	"syscall"

	"troupe/internal/api"
)

// Node is another machine: a home of its own, with a key of its own for the same scripted model.
type Node struct {
	*Rig
	Name, Key string
	args      []string
	process   *Process
}

// Node is a machine that would join the cluster at url with this login. It has yet to be started.
func (r *Rig) Node(name, url, login string, slots int) *Node {
	home := newHome()
	n := &Node{Name: name, Key: "sk-dummy-key-of-" + name, args: []string{"node", "--join", url, "--name", name, "--slots", strconv.Itoa(slots)}}
	n.Rig = r.In(home).With("HOME", home, "DEEPSEEK_API_KEY", n.Key)
	n.Home = home
	n.Write(n.State("cluster.creds"), login+"\n")
	return n
}

// Boot starts the node's process, which is stopped when the test ends.
func (n *Node) Boot() *Node {
	p := n.Background(n.args...)
	n.process = p
	n.T.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM) // it may have been killed
		if p.Wait(); n.T.Failed() {
			n.T.Logf("the log of %s:\n%s", n.Name, p.Err)
		}
	})
	return n
}

// Crash kills the node's process.
func (n *Node) Crash() {
	Must(n.T, n.process.Process.Kill())
	n.process.Wait()
}

// Machine is what `machine list` says of one, once wanted accepts that. Each listing waits for those that are connecting.
func (r *Rig) Machine(name string, wanted func(api.Machine) bool) (found api.Machine) {
	r.T.Helper()
	Until(r.T, "the machine "+name, func() bool {
		all := Decode[[]api.Machine](r.Troupe("machine", "list", "--json"))
		i := slices.IndexFunc(all, func(m api.Machine) bool { return m.Name == name })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0 && wanted(found)
	})
	return found
}

// AwaitNodes waits until the daemon has heard them.
func (r *Rig) AwaitNodes(nodes ...*Node) {
	r.T.Helper()
	for _, n := range nodes {
		r.Machine(n.Name, func(m api.Machine) bool { return m.State == api.MachinePresent })
	}
}
