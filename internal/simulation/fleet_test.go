package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/guard"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/notify"
	"troupe/internal/run"
	"troupe/internal/store"
)

// checkTime is how long a check takes, so that a time divided by it is a number of checks one after another.
const checkTime = time.Minute

// fleet is the merge queue alone, with machines whose checks take time on the fake clock.
type fleet struct {
	node.Node
	*world
	queues *merge.Queues
	// others are the machines besides the daemon's own, which is "". With noWorkers it checks only if they cannot.
	others    []*checker
	here      checker
	noWorkers bool
	freed     notify.Signal
	offered   int
	// The world's lock guards these. ran has the machine of each run, and copied stands for the files from `copy`.
	ran    []string
	copied string
}

// checker is a machine that checks.
type checker struct {
	name string
	// A broken one fails every check, and one that is lost gives no verdict. extraTests are those that the others skip.
	busy, broken, hangs, lost bool
	// One that skips does so with the test that finds a bug. flakes is how many runs it has yet to fail for no reason.
	skips                        bool
	slowness, extraTests, flakes int
}

// result is how a candidate fared, and after how many checks' time.
type result struct {
	worker string
	fault  *run.Fault
	err    error
	took   float64
	notes  []string
	kill   func()
	done   chan struct{}
}

func (*result) Activity(string)    {}
func (r *result) Note(text string) { r.notes = append(r.notes, text) }

// withFleet fails a test that leaves a goroutine behind, as synctest does.
func withFleet(t *testing.T, others int, test func(*testing.T, *fleet)) {
	st, _ := openStore(t)
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, store: st, counts: map[string]int{}, history: history{trees: map[string]files{}, commits: map[string]commit{}, refs: map[string]string{}}}
		w.daemon, w.usersHead = &daemon{world: w}, w.commit(files{"README": "a project", tests: "strict"}, "")
		w.refs[mainRef] = w.usersHead
		f := &fleet{world: w, queues: &merge.Queues{Store: st}}
		for i := range others {
			f.others = append(f.others, &checker{name: fmt.Sprint("node", i)})
		}
		test(t, f)
		synctest.Wait()
		if busy := f.Spare(t.Context(), run.Rules{}); busy != others || len(w.failures) > 0 {
			t.Errorf("%d of %d machines are free at the end; broken promises: %v", busy, others, w.failures)
		}
	})
}

func (*fleet) Key() string { return "" }

func (f *fleet) Copied(context.Context, []string) (string, error) {
	return get(f.daemon, func() string { return f.copied })
}

func (f *fleet) Spare(context.Context, run.Rules) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.others), func(c *checker) bool { return c.busy }))
}

func (f *fleet) take(ctx context.Context, v node.Verification) (*checker, error) {
	var others []*checker
	f.change(func() { others = slices.Clone(f.others) })
	able := slices.DeleteFunc(slices.Clone(others), func(c *checker) bool { return !v.Prefer(c.name) })
	switch {
	case v.Elsewhere && len(able) == 0:
		return nil, node.ErrNoMachine
	case v.Elsewhere:
	case !f.noWorkers:
		able = []*checker{&f.here}
	case len(able) == 0:
		able = others
	}
	for {
		freed := f.freed.Next()
		f.mu.Lock()
		if i := slices.IndexFunc(able, func(c *checker) bool { return !c.busy }); i >= 0 {
			able[i].busy, f.ran = true, append(f.ran, able[i].name)
			f.mu.Unlock()
			return able[i], nil
		}
		f.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (f *fleet) Verify(ctx context.Context, v node.Verification, report node.Reporter) (none node.Verdict, _ error) {
	c, err := f.take(ctx, v)
	if err != nil {
		return none, err
	}
	defer f.freed.Fire()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		c.busy = false
	}()
	report.Activity("checking")
	f.mu.Lock()
	content, takes, failed := f.files(v.Commit), checkTime*time.Duration(1+c.slowness), run.CommandResult{}
	switch {
	case c.hangs || slices.Contains(slices.Collect(maps.Values(content)), "hang"):
		takes, failed = v.Rules.Limit, run.CommandResult{Failure: "timed out", Final: true}
	case c.broken:
		takes, failed = time.Second, run.CommandResult{Failure: "exited with 127", Output: "check: not found"}
	case c.flakes > 0 || !content.passes() && content[tests] != gutted && !c.skips:
		c.flakes--
		failed = run.CommandResult{Failure: "exited with 1", Output: "FAIL: a test"}
	}
	verdict := node.Verdict{Machine: c.name, Counts: slices.Repeat([]guard.Count{{Reported: true, Passed: 5 + c.extraTests}}, len(v.Checks))}
	if slices.Contains(slices.Collect(maps.Values(content)), "silencing") {
		verdict.Counts[0].Passed--
	}
	f.mu.Unlock()
	select {
	case <-time.After(takes):
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.lost {
		return none, node.ErrNoMachine
	} else if failed.Failure != "" {
		verdict.Counts, verdict.Fault = []guard.Count{{}}, &run.Fault{Code: run.CheckFailed, Command: v.Checks[0], Result: failed, Machine: c.name}
	}
	return verdict, nil
}

var integration = run.MergeSpec{Integration: strings.Repeat("1", 16), Onto: "main", Prefix: "troupe/"}

func (f *fleet) merger(report node.Reporter) merge.Merger {
	return merge.Merger{
		Queues: f.queues, Checkout: merge.Checkout{Repo: repo{f.daemon}, Project: project, Common: project},
		Rules: run.Rules{Check: "check", Limit: 100 * checkTime}, Node: f, Report: report, Slot: func() int { return 1 },
	}
}

// offer puts work in the queue: a new file with this content, and any others.
func (f *fleet) offer(content string, others ...files) *result {
	f.offered++
	name := fmt.Sprintf("worker%02d", f.offered)
	admitted, err := f.store.Admit(store.Admission{Request: name, Run: run.Run{ID: name, Worker: name, Session: name}}, run.EventEnqueue)
	f.must(err)
	f.must(f.store.SaveWorktree(store.Worktree{Worker: name}, false))
	f.mu.Lock()
	base, changed := f.usersHead, maps.Clone(f.files(f.usersHead))
	changed[name] = content
	for _, more := range others {
		maps.Copy(changed, more)
	}
	c := merge.Candidate{Attempt: admitted.Current(), Worker: name, Name: name, Base: base, Head: f.commit(changed, base), Into: integration, Checks: []run.Check{{Command: "check"}}}
	f.mu.Unlock()
	ctx, kill := context.WithCancel(context.Background())
	r := &result{worker: name, kill: kill, done: make(chan struct{})}
	go func() {
		defer close(r.done)
		defer kill()
		began := time.Now()
		r.fault, r.err = f.merger(r).Merge(ctx, c)
		r.took = float64(time.Since(began).Round(checkTime/10)) / float64(checkTime)
	}()
	synctest.Wait()
	return r
}

// warmUp merges one candidate, so that the queue knows how long the check takes and how many tests it has.
func (f *fleet) warmUp() {
	f.await(f.offer("work"))
	f.ran = nil
}

// batch offers candidates that meet in one round, as they do behind a landing.
func (f *fleet) batch(contents ...string) (results []*result) {
	held := make(chan struct{})
	blocker := f.merger(&result{})
	blocker.Node = blocked{f, held}
	go blocker.VerifyTip(context.Background(), integration, run.Check{Command: "check"}) //nolint:errcheck // it only holds the turn
	synctest.Wait()
	for _, content := range contents {
		results = append(results, f.offer(content))
	}
	close(held)
	return results
}

type blocked struct {
	node.Node
	held chan struct{}
}

func (b blocked) Verify(context.Context, node.Verification, node.Reporter) (node.Verdict, error) {
	<-b.held
	return node.Verdict{}, context.Canceled
}

// await returns the longest that any took, and the workers that were refused.
func (f *fleet) await(results ...*result) (longest float64, refused []string) {
	for _, r := range results {
		<-r.done
		f.must(r.err)
		if longest = max(longest, r.took); r.fault != nil {
			refused = append(refused, r.worker)
		}
	}
	synctest.Wait()
	return longest, refused
}

func (f *fleet) runsOn(machine string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(f.ran), func(name string) bool { return name != machine }))
}

func (f *fleet) checkedOn(r *result) string {
	m, err := f.store.LastMerge(r.worker)
	f.must(err)
	return m.CheckedOn
}

// change is for what a test reads or alters while checks run.
func (f *fleet) change(alter func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	alter()
}
