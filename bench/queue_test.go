package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// tally is a file to which checks add a line each.
type tally struct {
	r    *rig.Rig
	path string
}

func newTally(r *rig.Rig) tally {
	file, err := os.CreateTemp("/tmp", "troupe-tally")
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = os.Remove(file.Name()) })
	rig.Must(r.T, file.Close())
	return tally{r, file.Name()}
}

func (t tally) add() string { return "echo >> " + t.path }
func (t tally) count() int  { return strings.Count(t.r.Read(t.path), "\n") }

func countRow(t *table, what string, count, most int) {
	t.add(what, fmt.Sprint(count), "", "", fmt.Sprint("≤ ", most), verdictOf(count <= most))
}

func writer(r *rig.Rig, file string) string {
	return r.Actor(scripted.Write(file, "x"), scripted.Say("Done.")).Brief
}

func configure(r *rig.Rig, settings string) {
	r.Write(".troupe.yaml", settings)
	r.Commit("Configure troupe")
}

// together has 16 workers reach the queue while a check of another director's keeps it busy, and waits for their outcomes.
func together(r *rig.Rig) {
	gate := newTally(r)
	r.Git("switch", "-q", "-c", "elsewhere")
	r.Write(".troupe.yaml", "")
	r.Commit("Have no check")
	r.Spawn("--label", "gate", "--check", "until test -s "+gate.path+"; do sleep 0.1; done", writer(r, "gate"))
	r.Background("logs", "-f", "gate").Out.Await("checking: until")
	r.Git("switch", "-q", "-")
	var ids []string
	for i := range 16 {
		ids = append(ids, r.Spawn(writer(r, fmt.Sprint("f", i))))
		r.Background("logs", "-f", ids[i]).Out.Await("waiting in the merge queue")
	}
	r.Write(gate.path, "open")
	for _, id := range ids {
		r.Outcome(id)
	}
}

func checkRuns(b *testing.B, t *table) {
	r := rig.Own(b)
	runs, after := newTally(r), []string(nil)
	for i := range 50 {
		file := fmt.Sprint("f", i)
		after = []string{"--after", r.Spawn(append(after, "--check", runs.add()+"; test -e "+file, writer(r, file))...)}
	}
	r.Troupe("wait", after[1]).Exits(0)
	r.Troupe("land").Exits(0)
	countRow(t, "Check runs for 50 chained workers, each with its own check, landing included", runs.count(), 150)

	red := func() (*rig.Rig, tally) {
		p := r.Project()
		runs := newTally(p)
		configure(p, "check: "+runs.add()+"; echo FAIL old; false\n")
		return p, runs
	}
	p, runs := red()
	for i := range 16 {
		p.Troupe("run", writer(p, fmt.Sprint("f", i))).Exits(1).Prints("no repair was spent")
	}
	countRow(t, "Check runs for 16 workers on a red base, one after the other", runs.count(), 20)
	p, runs = red()
	together(p)
	countRow(t, "The same, if they end together", runs.count(), 3)

	p = r.Project()
	whole := newTally(p)
	configure(p, "repairs: 0\ncheckTimeout: 12s\ncheck: if test -e f11; then sleep 9; "+whole.add()+"; sleep 60; fi\n")
	together(p)
	countRow(t, "Whole timeouts when one of 16 hangs the check", whole.count(), 1)

	countRow(t, "Checks that a spawn waits for after your commit, with work unlanded", checksBeforeAStart(r.Project()), 0)
}

func checksBeforeAStart(r *rig.Rig) int {
	runs := newTally(r)
	configure(r, "check: "+runs.add()+"\n")
	r.Troupe("run", writer(r, "first")).Exits(0)
	r.Write("mine", "x")
	r.Commit("Move on")
	before, next := runs.count(), r.Actor(scripted.Bash("ls"))
	r.Spawn(next.Brief)
	rig.Contains(r.T, next.Next().LastResult(), "first", "mine")
	return runs.count() - before
}
