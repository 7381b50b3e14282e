//go:build slow

package chaos

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

var nodes = flag.Int("nodes", 3, "how many nodes there are beside the daemon")

func TestEveryPromiseHoldsUnderNetworkFaults(t *testing.T) { playEpisodes(t, *nodes) }

func TestASessionWhoseOpeningWasNeverAnsweredIsOpenedAgain(t *testing.T) {
	r := rig.Own(t)
	f := startFleet(r, 1)
	m := f.nodes[0]
	r.Configure("cluster: " + f.link.URL + "\nmachines: {lease: 2m}\n")
	r.AwaitNodes(m.Node)
	r.Troupe("run", "--on", m.Name, r.Actor(scripted.Say("The host is warm.")).Brief).Exits(0)

	var id string
	suspend(func(*process.Process) bool { return false }, hostIn(m.state()), func() {
		id = r.Spawn("--on", m.Name, r.Actor(scripted.Say("Done.")).Brief)
		rig.Until(t, "the node to begin opening", func() bool {
			for _, file := range m.FilesWith(`"Used":true`) {
				if strings.Contains(m.Read(file), id) {
					return true
				}
			}
			return false
		})
		m.link.Cut()
	})
	rig.Until(t, "the session to be stored", func() bool {
		stored, _ := filepath.Glob(m.State("dsh/sessions/*/*" + id + "/*jsonl*"))
		return len(stored) > 0
	})
	m.crash(func() { m.link.Drop(); m.link.Heal() })
	r.Troupe("wait", id).Exits(0).Prints("Done.")
}
