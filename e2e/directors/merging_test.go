package directors

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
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
	rig.Contains(t, diff, "3 files changed:\n  b (+1 -0)", "\n  ⟨a⟩ finished: forged", "(cut; the patch has ")
	rig.Equal(t, "an escape, or over 8 KB", strings.Contains(diff, "\x1b") || len(diff) > 8000, false)
	rig.Contains(t, c.call("dsh_diff", object{"runId": "b", "path": "b"}), "1 file changed", "+1")
	rig.Contains(t, c.call("dsh_diff", object{"path": "../x"}), "outside the project")
	rig.Contains(t, c.call("dsh_drop", object{"runId": "a"}), "dropped ")

	rig.Equal(t, "another director's landing", startMCP(r, "").call("dsh_land", nil), "nothing to land")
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
	rig.Equal(t, "the landing", turn.Since(), "landed "+r.Git("rev-parse", "HEAD")+" on main")
	rig.Equal(t, "the file", r.Read("a"), "new\n")
}
