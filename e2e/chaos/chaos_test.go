// Package chaos kills troupe's processes and breaks its network at random under a mixed load, and then checks every promise in docs/reliability.md.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"troupe/e2e/rig"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the load and the faults")
	faults = flag.Int("faults", 10, "how many times to kill something, or with nodes to break the network")
)

// key is this process's alone, since other tests put theirs in arguments.
var key = fmt.Sprint("sk-chaos-", rand.Uint64())

// faultsPerEpisode leaves an episode that is stuck to fail, where a later restart might free it.
const faultsPerEpisode = 40

func TestMain(m *testing.M) { rig.Main(m) }

func TestEveryPromiseHoldsUnderRandomKills(t *testing.T) { playEpisodes(t, 0) }

// playEpisodes goes on until the faults are spent. With nodes, only those of the network count.
func playEpisodes(t *testing.T, nodes int) {
	r := rig.Own(t)
	git, err := exec.LookPath("git")
	rig.Must(t, err)
	pulse := newPulse(r, git)
	provider, baseURL := startProvider(r, pulse, *seed)
	r = r.With("PATH", pulse.dir+":"+r.Env["PATH"], "DEEPSEEK_API_KEY", key, "DEEPSEEK_BASE_URL", baseURL)
	r.Write(filepath.Join(r.Home, "key"), key+"\n")
	var f *fleet
	if nodes > 0 {
		f = startFleet(r, nodes)
	}
	killed := map[string]int{}
	for n, left := 0, *faults; left > 0 && !t.Failed(); n++ {
		t.Run(fmt.Sprint("episode", n), func(t *testing.T) {
			e := newEpisode(on(t, r).Project(), pulse, f, git, rand.New(rand.NewPCG(*seed, uint64(n))))
			over := make(chan struct{})
			var killing sync.WaitGroup
			killing.Go(func() {
				random := rand.New(rand.NewPCG(*seed, ^uint64(n)))
				if f != nil {
					left -= e.disrupt(random, min(left, networkFaultsPerEpisode), killed, over)
					return
				}
				for _, victim := range e.wreak(random, min(left, faultsPerEpisode), over) {
					killed[victim]++
					left--
				}
			})
			e.play(t)
			close(over)
			killing.Wait()
			if !t.Failed() {
				e.checkPromises()
			}
			if f != nil && !t.Failed() {
				e.checkMachines()
			}
			t.Logf("killed so far: %v%s", killed, f.tally())
		})
	}
	r.Troupe("daemon", "stop").Exits(0)
	if !t.Failed() {
		t.Logf("seed %d: %d runs; killed %v; %d provider faults%s", *seed, checkStore(r), killed, provider.count(), f.tally())
	}
}

// on is the same shell for another test, since only a test's own goroutine may fail it.
func on(t *testing.T, r *rig.Rig) *rig.Rig {
	other := *r
	other.T = t
	return &other
}
