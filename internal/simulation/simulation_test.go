package simulation

import (
	"context"
	"database/sql"
	"flag"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/api"
	"troupe/internal/directors"
	"troupe/internal/run"
	"troupe/internal/store"
)

var (
	seed      = flag.Uint64("seed", 1, "varies the schedules")
	schedules = flag.Int("schedules", 100, "how many schedules to run")
	only      = flag.Int("schedule", -1, "run this schedule alone")
)

// stepsPerSchedule are random. Further ones then let every run end.
const stepsPerSchedule = 12

func TestThePromisesHoldAfterEveryStep(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	var mu sync.Mutex
	counts, shards := map[string]int{}, runtime.GOMAXPROCS(0)
	t.Run("shards", func(t *testing.T) {
		for shard := range shards {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				st, empty := openStore(t)
				for number := shard; number < max(*schedules, *only+1) && !t.Failed(); number += shards {
					if *only >= 0 && number != *only {
						continue
					}
					empty()
					synctest.Test(t, func(t *testing.T) {
						happened := runSchedule(t, st, number)
						mu.Lock()
						defer mu.Unlock()
						for what, count := range happened {
							counts[what] += count
						}
					})
				}
			})
		}
	})
	t.Logf("what happened: %v", counts)
	// Schedules in which nothing happens would keep every promise.
	for _, what := range []string{"completed", "need_input", "killed", "model_error", "crash", "landing", "red check", "sent", "pending", "escalation", "a reviewer objects", "tests first", "move", "cut off", "partial commit"} {
		if counts[what] == 0 && *only < 0 && !t.Failed() {
			t.Errorf("no schedule had a case of %q", what)
		}
	}
}

// openStore makes a store in memory, where the system has a place for that, since most of the time would go to fsync.
func openStore(t *testing.T) (_ *store.Store, empty func()) {
	dir, err := os.MkdirTemp("/dev/shm", "troupe-simulation")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "troupe.db")
	st, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = db.Close(), st.Close() })
	return st, func() {
		const tables = "runs texts steers entries merges integrations worktrees absences flakes"
		if _, err := db.Exec("BEGIN; DELETE FROM " + strings.ReplaceAll(tables, " ", "; DELETE FROM ") + "; COMMIT"); err != nil {
			t.Fatal(err)
		}
	}
}

func runSchedule(t *testing.T, st *store.Store, number int) (happened map[string]int) {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(*seed, uint64(number))), store: st, counts: map[string]int{},
		history:   history{trees: map[string]files{}, commits: map[string]commit{}, refs: map[string]string{}},
		worktrees: map[string]files{}, contexts: map[string][]string{}, succeeded: map[string]bool{},
		placement: placement{directories: map[string]*directory{}, sessionOn: map[string]string{}, lostEdits: map[string]bool{}},
		ledger: ledger{
			accepted: map[string]string{}, steers: map[string]run.Run{}, heard: map[run.Receipt]bool{},
			approved: map[string]bool{}, wrote: map[string]bool{}, killed: map[string]bool{}, awaySince: map[string]time.Time{}, expired: map[string]bool{},
		},
	}
	w.usersHead = w.commit(files{"README": "a project", tests: "strict"}, "")
	w.refs[mainRef] = w.usersHead
	w.addSpares()
	w.start()
	for range stepsPerSchedule {
		w.step()
		w.settle()
	}
	w.drain()
	w.checkEnd()
	w.daemon.stop()
	w.requests.Wait()
	synctest.Wait()
	w.promise(8, len(w.checkingSpares()) == 0, "a spare machine checks after the daemon has stopped")
	w.promise(8, len(w.offers) == 0, "%d offers outlast the daemon", len(w.offers))
	if len(w.failures) > 0 {
		t.Errorf("%s\nafter these steps, which -seed %d -schedule %d repeats:\n  %s",
			strings.Join(slices.Compact(w.failures), "\n"), *seed, number, strings.NewReplacer(w.numbers()...).Replace(strings.Join(w.steps, "\n  ")))
	}
	return maps.Clone(w.counts)
}

// settle waits for all that a step has set off.
func (w *world) settle() {
	if synctest.Wait(); w.daemon.frozen {
		w.say("the daemon crashes")
		w.restart(true)
		synctest.Wait()
	}
	w.checkPromises()
}

// drain brings the directors back, and lets every run end. A question is withdrawn only if another run waits behind it.
func (w *world) drain() {
	w.crashIn = 0
	w.bringAllBack()
	w.settle()
	for _, name := range slices.Sorted(maps.Keys(w.awaySince)) {
		w.toggle(name)
		w.settle()
	}
	for range 300 {
		if !slices.ContainsFunc(w.runs, func(r run.Run) bool { return !r.State.Ended() }) {
			break
		}
		if held := slices.IndexFunc(w.runs, w.isHeld); held >= 0 && w.oneIn(2) {
			w.accept(shell, w.runs[held])
		} else if !w.advance(true) {
			w.say("the user kills the questions")
			for _, r := range w.runs {
				if r.Asking() {
					w.request(shell, func(ctx context.Context, cl *directors.Client) error {
						_, err := cl.Kill(ctx, api.KillRequest{Run: r.ID})
						return err
					})
				}
			}
		}
		w.settle()
	}
	time.Sleep(time.Second) // a send's patience
	for _, name := range everyone {
		w.readOutcomes(name)
	}
}
