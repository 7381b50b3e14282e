package upgrade

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestAHomeOfTheLastReleaseOpensWhole(t *testing.T) {
	r := emptyHome(t)
	archive, err := filepath.Abs(fixture)
	rig.Must(t, err)
	r.Start(r.Command("tar", "--no-same-owner", "-xzf", archive, "-C", r.Home)).Wait().Exits(0)
	pointAtModel(r)
	m := newModels(r)
	work, teamwork := r.In(filepath.Join(r.Home, "work")), r.In(filepath.Join(r.Home, "teamwork"))

	// History
	work.Troupe("list").Exits(0)
	turn := m.interrupted.Next()
	var states []string
	for _, listed := range rig.Decode[[]run.Run](work.Troupe("list", "--all", "--json").Exits(0)) {
		states = append(states, listed.Label+"="+string(listed.State))
	}
	rig.Equal(t, "the runs", strings.Join(states, " "),
		"landed=completed in-place=completed failing=error merged=completed asker=need_input dependant=queued interrupted=running")
	work.Troupe("wait", "landed").Exits(0).Prints("Made landed.txt.")
	work.Troupe("wait", "failing").Exits(1).Prints("model_error", "no such key")
	work.Troupe("logs", "in-place").Exits(0).Prints("echo overwritten", "Changed the notes.")
	spent := map[string]bool{}
	for _, row := range rig.Decode[api.UsageReport](work.Troupe("usage", "--days", "36500", "--json").Exits(0)).Spending {
		spent[row.Label] = row.Usage.Billed() > 0
	}
	rig.Equal(t, "spending", spent["landed"] && spent["lead"] && spent["reporter"] && spent["part"], true)
	usage := work.Troupe("usage", "--days", "36500").Exits(0).Prints("Tasks in ", "  unknown\n").Stdout
	earlier, _, _ := strings.Cut(usage, "today:")
	rig.Lacks(t, earlier, "$")

	// The snapshot
	diff := work.Troupe("diff", "in-place").Exits(0).Prints("-mine", "+overwritten")
	work.Troupe("undo", "in-place").Exits(0).Prints("restored:\n  notes.txt", "an earlier troupe took this snapshot")
	rig.Equal(t, "the file after the undo", work.Read("notes.txt"), "mine\n")
	work.Troupe("undo", "--redo", "in-place").Exits(0).Prints("restored:\n  notes.txt")
	restore := regexp.MustCompile(`git --git-dir.* -- `).FindString(diff.Stdout + diff.Stderr)
	work.Start(work.Command("sh", "-c", restore+"notes.txt")).Wait().Exits(0)
	rig.Equal(t, "the restored file", work.Read("notes.txt"), "mine\n")

	// A session, before the daemon's first pruning can take so old a one
	work.Troupe("run", "--resume", "landed", "Do you remember?").Exits(0).Prints("I remember.")

	// The unread outcome, the interrupted run, the question and the run that waits for it
	work.Troupe("wait").Exits(0).Prints("Made merged.txt.")
	rig.Contains(t, string(turn.Raw), "half.txt")
	turn.Reply(scripted.Bash("true"))
	turn = m.interrupted.Next()
	rig.Equal(t, "copies of the steer", turn.Count("An unread steer."), 1)
	turn.Reply(scripted.Say("Finished."))
	work.Troupe("wait", "interrupted").Exits(0).Prints("Finished.")
	work.Troupe("wait", "asker").Exits(3).Prints("Which one?")
	work.Troupe("answer", "asker", "The left one.").Exits(0)
	work.Troupe("wait", "dependant").Exits(0).Prints("Copied.")

	// The unlanded work
	work.Troupe("land").Exits(0)
	rig.Equal(t, "the files", work.Read("merged.txt")+work.Read("half.txt")+work.Read("copied.txt"), "merged\nhalf\nasked\n")

	// The paused team
	teamwork.Troupe("team", "--resume", "Finish it.").Exits(0).Prints("decision  team", "⟨part⟩ finished", "the goal is complete")
	rig.Equal(t, "the team's work", teamwork.Read("part.txt"), "part\n")
}
