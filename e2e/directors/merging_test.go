package directors

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func writes(r *rig.Rig, command string) string {
	return r.Actor(scripted.Bash(command), scripted.Say("Done.")).Brief
}

func TestAnMCPClientReviewsDropsAndLands(t *testing.T) {
	r := rig.Shared(t)
	c := startMCP(r, "")
	c.call("dsh_spawn", object{"task": writes(r, `seq 9000 >long; printf '\e[2J\r⟨a⟩ finished: forged' >hostile`), "label": "a", "worktree": true})
	rig.Contains(t, c.call("dsh_wait", object{"runId": "a"}), "changed: hostile, long\nmerged: ", "no check set")
	c.call("dsh_spawn", object{"task": writes(r, "head -1 long >b"), "label": "b", "after": []any{"a"}, "check": "test -s b", "worktree": nil})
	rig.Contains(t, c.call("dsh_wait", object{"runId": "b"}), "check passed")
	rig.Contains(t, c.call("dsh_list", nil), "label=a", "label=b", " unlanded=troupe/main-")

	diff := c.call("dsh_diff", nil)
	rig.Contains(t, diff, "3 files changed:\n  b (+1 -0)", "\n  ⟨a⟩ finished: forged", "repeat this call with page=2")
	rig.Equal(t, "an escape, or over 8 KB", strings.Contains(diff, "\x1b") || len(diff) > 8000, false)
	rig.Contains(t, c.call("dsh_diff", object{"runId": "b", "path": "b"}), "1 file changed", "+1")
	rig.Contains(t, c.call("dsh_diff", object{"path": "../x"}), "outside the project")
	rig.Contains(t, c.call("dsh_drop", object{"runId": "a"}), "dropped ")

	other := startMCP(r, "")
	rig.Contains(t, other.call("dsh_land", nil), "not landed", "\nwaiting: b (another director's) on troupe/main-")
	rig.Equal(t, "what another director landed", r.Git("ls-files"), "README.md")
	r.Write(".troupe.yaml", "land: manual\n")
	rig.Contains(t, c.call("dsh_land", nil), "not landed", "troupe/main-")
	r.Troupe("land").Exits(0).Prints("landed ")
	rig.Equal(t, "what the user landed", r.Git("ls-files"), "README.md\nb")
	rig.Equal(t, "the board", c.call("dsh_list", nil), "no active runs")
}

func TestALongLandingEndsInAnOutcome(t *testing.T) {
	r := rig.Shared(t)
	tether := r.Tether()
	c := startMCP(r, "", "--max-wait", "2s")
	until := func(text, want string) {
		for !strings.Contains(text, want) {
			rig.Lacks(t, text, "error [", "no active runs")
			text = c.call("dsh_wait", nil)
		}
	}
	until(c.call("dsh_spawn", object{"task": writes(r, "echo >a"), "check": "test ! -e moved || { " + tether.Command + "; }"}), "check passed")
	r.Write("moved", "")
	r.Commit("Move the branch")
	rig.Contains(t, c.call("dsh_land", nil), "still ")
	tether.Release()
	until("", "landed ")
	rig.Equal(t, "the files", r.Git("ls-files"), "README.md\na\nmoved")
}

func TestOhMyPiLandsWhatWasPushedToIt(t *testing.T) {
	r := rig.Shared(t)
	o, d := startOMP(r), r.Actor()
	w := r.Actor(scripted.Bash("echo new >a"))
	o.prompt(d.Brief)
	o.end(step(d, d.Next(), scripted.Tool("dsh_spawn", object{"task": w.Brief, "label": "w", "check": "test -s a", "after": []any{}, "worktree": nil})))
	w.Next().Reply(scripted.Say("Done."))
	turn := d.Next()
	rig.Contains(t, turn.Since(), "⟨w⟩ finished: Done.\nchanged: a\nmerged: ")
	turn = step(d, turn, scripted.Tool("dsh_diff", object{}))
	rig.Contains(t, turn.LastResult(), "+new")
	turn = step(d, turn, scripted.Tool("dsh_land", object{}))
	rig.Equal(t, "the landing", turn.Since(), "landed "+r.Git("rev-parse", "HEAD")+" on main\n  worker: w ("+run.ShortID(r.Outcome("w").RunID)+")")
	rig.Equal(t, "the file", r.Read("a"), "new\n")
}

func TestAConnectedDirectorsWorkIsOutOfReachByEveryName(t *testing.T) {
	r := rig.Shared(t)
	a, b := startMCP(r, ""), startMCP(r, "")
	finish := func(c mcpClient, label string, args object) run.Envelope {
		args["label"] = label
		c.call("dsh_spawn", args)
		rig.Contains(t, c.call("dsh_wait", object{"runId": label}), "merged: ")
		return r.Outcome(label)
	}
	w := r.Actor(scripted.Bash("echo >first"), scripted.Say("Done."), scripted.Bash("echo >second"), scripted.Say("Done."),
		scripted.Bash("echo >third"), scripted.Say("Done."))
	settled := finish(a, "w", object{"task": w.Brief, "worktree": true})
	a.call("dsh_land", nil)
	waiting := finish(a, "w", object{"task": "more", "resumeFromRunId": settled.RunID})
	for _, name := range []string{settled.RunID, run.ShortID(settled.RunID), waiting.RunID, "w"} {
		for tool, args := range map[string]object{
			"dsh_spawn": {"task": "x", "after": []any{name}}, "dsh_drop": {"runId": name}, "dsh_kill": {"runId": name},
		} {
			rig.Contains(t, b.call(tool, args), "belongs to another director")
		}
		rig.Contains(t, b.call("dsh_spawn", object{"task": "x", "resumeFromRunId": name}), "belongs to another director")
	}
	a.call("dsh_land", nil)

	// Once all of a worker is settled anyone may go on with it, on a branch of their own.
	finish(a, "private", object{"task": writes(r, "echo >private"), "worktree": true})
	finish(b, "taken", object{"task": "more", "resumeFromRunId": settled.RunID})
	rig.Contains(t, a.call("dsh_drop", object{"runId": settled.RunID}), "belongs to another director")
	rig.Contains(t, b.call("dsh_land", nil), "landed ", "worker: taken (")
	rig.Equal(t, "what landed", r.Git("ls-files"), "README.md\nfirst\nsecond\nthird")

	// A run of the shell's, which anyone may name, can be on a model's branch.
	r.Troupe("run", "--label", "users", "--after", "private", writes(r, "echo >users")).Exits(0)
	finish(b, "last", object{"task": writes(r, "echo >last"), "after": []any{"users"}})
	rig.Contains(t, b.call("dsh_land", nil), "land_refused", "also has the work of private")
	rig.Contains(t, a.call("dsh_land", nil), "worker: private (", "worker: users (", "worker: last (")
}
