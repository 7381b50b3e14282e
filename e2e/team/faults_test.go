package team

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/scripted"
)

// kill ends a process that has just been shown to be the test's own.
func kill(t testing.TB, pid int) {
	t.Helper()
	if pid <= 1 {
		t.Fatalf("refusing to signal pid %d", pid)
	}
	process, err := os.FindProcess(pid)
	rig.Must(t, err)
	rig.Must(t, process.Kill())
}

// These share a home, so that the second finds a warm host.
func TestFaults(t *testing.T) {
	shell := own(t)
	subtest(shell, "a Lead outlives its host, its daemon and its terminal", outlivingScenario)
	subtest(shell, "a Lead is throttled, counted and budgeted", spendingScenario)
}

func outlivingScenario(r *rig.Rig) {
	t := r.T
	r.Configure("land: manual")
	r.Write(".env", "KEY="+rig.Key)
	l := newLead(r)
	p := r.Background("team", l.Brief+" with "+rig.Key)
	l.receives()
	l.does(l.large(), formed)
	l.does(scripted.Bash("cat .env; XDG_CACHE_HOME='"+r.Env["XDG_CACHE_HOME"]+"' troupe list"), "KEY=[redacted]", "cannot command troupe")
	l.says("I saw " + rig.Key)
	p.Out.Await("report    The team has started.")
	l.receives(round)
	rig.Lacks(t, l.current.Since()+l.current.Messages[0].Text+p.Out.String(), rig.Key)

	interrupt := func(victim int) {
		orphan := r.Tether()
		l.current.reply <- scripted.Bash("env -i setsid bash -c '" + orphan.Command + "' & wait")
		orphan.Started()
		kill(t, victim)
		rig.Contains(t, l.receives("You were stopped or interrupted").System, policy)
		orphan.Ended()
	}
	interrupt(r.Status().Hosts[0].PID)
	worker := r.Actor()
	l.does(spawn("w", worker), "started")
	worker.Next()
	interrupt(r.Status().PID)
	l.says("Waiting.")

	rig.Must(t, p.Process.Signal(syscall.SIGHUP))
	p.Wait()
	worker.Next().Reply(scripted.Write("new.txt", "x"))
	worker.Next().Reply(scripted.Say("Written."))
	l.receives("⟨w⟩ finished")
	l.does(scripted.Say("Reviewing."), round)
	l.finishes()
	r.Troupe("team", "--resume").Exits(0).Prints("⟨w⟩ finished", "report    News:", "the goal is complete", "landed    nothing", "`troupe land ")
	r.Troupe("diff", "lead").Exits(0).Prints("new.txt (+1 -0)")
	r.Troupe("land", "lead").Exits(0).Prints("\nworker: w (")
	rig.Equal(t, "objectives and outcomes", [2]int{l.Last().Count(l.Brief), l.Last().Count("⟨w⟩ finished")}, [2]int{1, 1})

	rig.Must(t, filepath.WalkDir(r.State(""), func(path string, entry fs.DirEntry, err error) error {
		if path == r.State("dsh") || path == r.State("hosts") { // DSH's own files, and those that are going
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			rig.Lacks(t, path+r.Read(path), rig.Key)
		}
		return err
	}))
}

func spendingScenario(r *rig.Rig) {
	t := r.T
	hosts := func() (pids []int) {
		for _, host := range r.Status().Hosts {
			pids = append(pids, host.PID)
		}
		return slices.Sorted(slices.Values(pids))
	}
	warm := hosts()
	r.Configure("budget: {day: 1000000}\nteam: {goalMaxRounds: 1}")
	l := newLead(r)
	p := r.Background("team", l.Brief)
	l.receives()
	limited := scripted.Fail(http.StatusTooManyRequests, "slow down")
	limited.Header = http.Header{"Retry-After": {"1"}}
	l.does(limited)
	l.does(l.large(), formed)
	l.does(scripted.Say("Thinking."), "Round: 1/1")
	l.says("Thinking.")
	p.Wait().Exits(1).Prints("rate limited by deepseek-official", "limit of 1 rounds", "result    paused")

	p = r.Background("team", "--resume")
	l.receives()
	rig.Equal(t, "a new team and its resume use the warm host", slices.Equal(hosts(), warm), true)
	l.does(scripted.Say("Thinking."), "Round: 2/2")
	dear := scripted.Tool("dsh_list", args{})
	dear.Usage = scripted.Usage{Input: 1_000_000, Output: 1}
	before := len(l.Requests())
	l.current.reply <- dear
	p.Wait().Exits(1).Prints("budget_exceeded", "`budget.day`", "result    paused")
	r.Troupe("team", "--resume").Exits(1).Prints("budget_exceeded")
	rig.Equal(t, "requests over the budget", len(l.Requests()), before)
	spent := map[string]int64{}
	for _, row := range rig.Decode[api.UsageReport](r.Troupe("usage", "--json")).Spending {
		spent[row.Label] += row.Usage.Billed()
	}
	rig.Equal(t, "counted", spent["lead"] > 1_000_000 && spent["reporter"] > 0, true)

	r.Configure("budget: {day: 0}")
	p = r.Background("team", "--resume")
	l.receives()
	r.Troupe("kill", "--all").Exits(0).Prints("stopped the team")
	p.Wait().Exits(1).Prints("result    stopped")
}
