package faults

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// tamper changes the store under the daemon's eyes.
func tamper(r *rig.Rig, statement string, args ...any) {
	db, err := sql.Open("sqlite", r.State("troupe.db")+"?_pragma=busy_timeout(60000)")
	rig.Must(r.T, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	rig.Must(r.T, err)
}

// age makes all that has happened 31 days old.
func age(r *rig.Rig) {
	const month = 31 * 24 * time.Hour
	tamper(r, `UPDATE runs SET created_ms = created_ms - ?1, ended_ms = iif(live, 0, ended_ms - ?1)`, month.Milliseconds())
	archives, _ := filepath.Glob(r.State("snapshots/*"))
	for _, archive := range archives {
		cut := len(archive) - len(time.DateOnly)
		day, err := time.Parse(time.DateOnly, archive[cut:])
		rig.Must(r.T, err)
		rig.Must(r.T, os.Rename(archive, archive[:cut]+day.Add(-month).Format(time.DateOnly)))
	}
}

func TestOldHistoryGoesButNothingThatIsStillNeeded(t *testing.T) {
	r := rig.Own(t)
	worker := func(r *rig.Rig, label string, flags ...string) []string {
		return append([]string{"run", "--label", label, writes(r, "echo >"+label)}, flags...)
	}
	old := r.Project()
	old.Troupe(worker(old, "old")...).Exits(0)
	old.Troupe("run", "--resume", "old", "go on").Exits(0)
	result := r.Write(r.State("results/"+old.Outcome("old").RunID+".txt"), "A long result.")
	r.Troupe(worker(r, "landed", "--worktree")...).Exits(0)
	r.Troupe("land").Exits(0)
	r.Troupe(worker(r, "unlanded", "--worktree")...).Exits(0)
	r.Troupe("run", "--label", "failed", "--worktree", r.Actor(scripted.Bash("echo >f"), scripted.Fail(401, "no")).Brief).Exits(1)
	r.Troupe(worker(r, "awaited")...).Exits(0)
	r.Troupe("run", "--label", "asking", r.Actor(rig.Ask("Shall I?")).Brief).Exits(3)
	r.Spawn("--label", "waiting", "--after", "awaited", "--after", "asking", "never starts")
	r.Spawn("--label", "unread", r.Actor(scripted.Say("Done.")).Brief)
	r.Troupe("logs", "-f", "unread").Exits(0)
	r.Troupe(worker(r, "resumed")...).Exits(0)
	age(r)
	r.Troupe("run", "--resume", "resumed", "go on").Exits(0)

	r.Troupe("gc").Exits(0)
	var labels []string
	for _, project := range []*rig.Rig{r, old} {
		for _, listed := range rig.Decode[[]run.Run](project.Troupe("list", "--all", "--json")) {
			labels = append(labels, listed.Label)
		}
	}
	rig.Equal(t, "what stays", strings.Join(slices.Compact(labels), " "), "unlanded failed awaited asking waiting unread resumed")
	count := func(glob string) int {
		paths, _ := filepath.Glob(r.State(glob))
		return len(paths)
	}
	rig.Equal(t, "sessions, archives of the old project, and its result",
		fmt.Sprint(count("dsh/sessions/*/*"), count("snapshots/"+filepath.Base(old.Dir)+"-*"), r.Exists(result)), "6 0 false")
	r.Troupe("diff", "awaited").Exits(0).Prints("awaited")
	r.Troupe("usage").Prints("landed", "old")
	r.Troupe("land").Exits(0).Prints("landed ")
}
