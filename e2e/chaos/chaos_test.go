// Package chaos kills troupe's processes at random under a mixed load, and then checks every promise in docs/reliability.md.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"sync"
	"testing"

	"troupe/e2e/rig"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the load and the faults")
	faults = flag.Int("faults", 10, "how many times to kill something")
)

// key is this process's alone, since other tests put theirs in arguments.
var key = fmt.Sprint("sk-chaos-", rand.Uint64())

// faultsPerEpisode leaves an episode that is stuck to fail, where a later restart might free it.
const faultsPerEpisode = 40

func TestMain(m *testing.M) { rig.Main(m) }

func TestEveryPromiseHoldsUnderRandomKills(t *testing.T) {
	r := rig.Own(t)
	git, err := exec.LookPath("git")
	rig.Must(t, err)
	pulse := newPulse(r, git)
	provider, baseURL := startProvider(r, pulse, *seed)
	r = r.With("PATH", pulse.dir+":"+r.Env["PATH"], "DEEPSEEK_API_KEY", key, "DEEPSEEK_BASE_URL", baseURL)
	killed := map[string]int{}
	for n, left := 0, *faults; left > 0 && !t.Failed(); n++ {
		t.Run(fmt.Sprint("episode", n), func(t *testing.T) {
			e := newEpisode(on(t, r).Project(), pulse, git, rand.New(rand.NewPCG(*seed, uint64(n))))
			over := make(chan struct{})
			var killing sync.WaitGroup
			killing.Go(func() {
				for _, victim := range e.wreak(rand.New(rand.NewPCG(*seed, ^uint64(n))), min(left, faultsPerEpisode), over) {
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
			t.Logf("killed so far: %v", killed)
		})
	}
	r.Troupe("daemon", "stop").Exits(0)
	if !t.Failed() {
		t.Logf("seed %d: %d runs; killed %v; %d provider faults", *seed, checkStore(r), killed, provider.count())
	}
}

// on is the same shell for another test, since only a test's own goroutine may fail it.
func on(t *testing.T, r *rig.Rig) *rig.Rig {
	other := *r
	other.T = t
	return &other
}
