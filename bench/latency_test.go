package bench

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// interleave samples each measure in turn, so that a change in the machine's load meets them all alike.
func interleave(warmUps, samples int, measures ...func() time.Duration) []series {
	taken := make([][]time.Duration, len(measures))
	for range warmUps + samples {
		for i, measure := range measures {
			taken[i] = append(taken[i], measure())
			settle()
		}
	}
	var all []series
	for _, durations := range taken {
		all = append(all, times(durations[warmUps:]))
	}
	return all
}

// job is one task, from the start of a command to its printing the result.
type job struct {
	spawn, delivery time.Duration
	request         scripted.Request
}

// serve plays a worker that makes these tool calls, and then reports.
func (m *model) serve(start func() *rig.Process, calls ...scripted.Reply) job {
	began := time.Now()
	command := start()
	first, text := m.next(), result()
	last := first
	for _, call := range calls {
		last.answer(call)
		last = m.next()
	}
	settle()
	answered := last.answer(scripted.Say(text))
	command.Out.Await(text)
	delivery := time.Since(answered)
	command.Wait().Exits(0)
	return job{spawn: first.at.Sub(began), delivery: delivery, request: first.Request}
}

func (m *model) troupeJob(flags ...string) job {
	return m.serve(func() *rig.Process { return m.r.Background(append([]string{"run", m.brief}, flags...)...) })
}

func (m *model) stockJob() job {
	return m.serve(func() *rig.Process { return startStock(m.r, m.brief) })
}

func spawnFromShell(b *testing.B, t *table) {
	r := rig.Own(b)
	commitFiles(r, 1000)
	m := newModel(r)
	run := func() *rig.Process { return r.Background("run", m.brief) }
	taken := interleave(3, 11,
		func() time.Duration { return m.stockJob().spawn },
		func() time.Duration { return m.serve(run).spawn },
		func() time.Duration { return m.serve(run).delivery },
		func() time.Duration { return m.serve(run, scripted.Write("README.md", result())).delivery })
	stock := taken[0]
	t.compare("`troupe run` to the first model request, warm", taken[1], "stock DSH", stock, ratioAtMost(1.0/30))
	t.compare("The worker's last byte to the shell having it", taken[2], "stock DSH's start", stock, ratioAtMost(1.0/50))
	t.compare("The same after an edit, among 1,000 files", taken[3], "stock DSH's start", stock, ratioAtMost(1.0/50))
}

func spawnFromDirector(b *testing.B, t *table) {
	const warmUps = 2
	ours, theirs := troupeDirector(rig.Own(b)), nativeDirector(rig.Own(b))
	stock := newModel(ours.r)
	deliveries, readings := []time.Duration{}, map[*director][]time.Duration{}
	delegate := func(d *director, n int) func() time.Duration {
		return func() time.Duration {
			r := d.delegate(n)
			if readings[d] = append(readings[d], r.reading); d == ours {
				rig.Equal(b, "a turn began after the answer", r.delivery > 0, true)
				deliveries = append(deliveries, r.delivery)
			}
			return r.spawn
		}
	}
	spawns := interleave(warmUps, 11, delegate(ours, 1), delegate(theirs, 1), func() time.Duration { return stock.stockJob().spawn })
	t.compare("A director's tool call to the first model request", spawns[0], "oh-my-pi's `task`", spawns[1], ratioAtMost(0.5))
	t.compare("The worker's last byte to the director's turn starting",
		times(deliveries[warmUps:]), "stock DSH's start", spawns[2], ratioAtMost(1.0/50))
	t.compare("The same to the director's next request",
		times(readings[ours][warmUps:]), "oh-my-pi's `task`", times(readings[theirs][warmUps:]), target{})
	spawns = interleave(1, 7, delegate(ours, 16), delegate(theirs, 16))
	t.compare("16 tool calls to the last first request", spawns[0], "oh-my-pi's `task`", spawns[1], ratioAtMost(2.0/3))
}

func coldStart(b *testing.B, t *table) {
	pinned, own := newModel(rig.Own(b)), newModel(rig.Own(b).UserDSH())
	cold := func(m *model) func() time.Duration {
		return func() time.Duration {
			defer m.r.Troupe("daemon", "stop")
			return m.troupeJob().spawn
		}
	}
	starts := interleave(1, 7, cold(pinned), cold(own), func() time.Duration { return pinned.stockJob().spawn })
	t.compare("`troupe run` to the first model request, with no daemon", starts[0], "stock DSH", starts[2], ratioAtMost(1))
	t.compare("The same with a `dsh` of the user's own", starts[1], "stock DSH", starts[2], ratioAtMost(1))
}

// smallJob takes in all that the other rows leave out: tool calls, the sandbox, and the snapshots of the checkout.
func smallJob(b *testing.B, t *table) {
	r := rig.Own(b)
	commitFiles(r, 1000)
	m := newModel(r)
	whole := func(start func() *rig.Process) func() time.Duration {
		return func() time.Duration {
			text, began := result(), time.Now()
			command := start()
			m.next().answer(scripted.Tool("read", object{"file_path": "README.md"}))
			m.next().answer(scripted.Write("README.md", text))
			m.next().answer(scripted.Bash("cat README.md"))
			last := m.next()
			rig.Contains(b, last.LastResult(), text)
			last.answer(scripted.Say(text))
			command.Wait().Exits(0).Prints(text)
			return time.Since(began)
		}
	}
	jobs := interleave(2, 7,
		whole(func() *rig.Process { return r.Background("run", m.brief) }),
		// Stock DSH can confine a command only with bubblewrap, so it is spared that work.
		whole(func() *rig.Process { return startStock(r.With("DSH_PERMISSION_MODE", "danger-full-access"), m.brief) }))
	t.compare("A whole job among 1,000 files: read, write, run, report", jobs[0], "stock DSH", jobs[1], target{})
}

// commitFiles adds files of 1 KB, packed as in a clone.
func commitFiles(r *rig.Rig, n int) {
	var commit strings.Builder
	commit.WriteString("commit refs/heads/main\ncommitter Test <test@example.invalid> 1 +0000\ndata 0\nfrom refs/heads/main^0\n")
	for i := range n {
		fmt.Fprintf(&commit, "M 644 inline src/%d/%d/%d.txt\ndata 1001\n%01000d\n", i/500, i/20, i, i)
	}
	importer := r.Command("git", "fast-import", "--quiet")
	importer.Stdin = strings.NewReader(commit.String())
	r.Start(importer).Wait().Exits(0)
	r.Git("reset", "-q", "--hard")
	// Git reads again every file that is as new as its index, which in a checkout in use is hardly any.
	time.Sleep(time.Second)
	r.Git("status")
}

func readyWorktree(b *testing.B, t *table) {
	r := rig.Own(b)
	commitFiles(r, 20_000)
	m := newModel(r)
	ready := interleave(1, 5,
		func() time.Duration {
			syscall.Sync() // or one would wait for the disk to take the other's files
			return m.troupeJob("--worktree").spawn
		},
		func() time.Duration {
			syscall.Sync()
			dir, began := fmt.Sprintf("%s/worktree%d", r.Home, time.Now().UnixNano()), time.Now()
			r.Git("worktree", "add", "-q", dir)
			return time.Since(began)
		})
	t.compare("`run --worktree` to the first model request, 20,000 files", ready[0], "`git worktree add`", ready[1], ratioAtMost(1.25))
}
