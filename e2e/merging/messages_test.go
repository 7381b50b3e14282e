package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func messageOf(r *rig.Rig, commit string) string {
	return strings.TrimSpace(r.Git("log", "-1", "--format=%B", commit))
}

func TestAMessageOutlastsRepairsAndFollowUps(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `git commit -q --allow-empty -m 'fix(lexer): stop at the end'; git commit -q --allow-empty -m 'feat: read numbers'`)
	w := r.Actor(
		scripted.Bash("echo >a"), scripted.Say("I added it.\n\ncommit: Add the file a\n\nIt was missing. Closes #9"),
		scripted.Bash("echo >b"), scripted.Say("commit: fix: make the check pass"),
		scripted.Bash("echo >c"), scripted.Say("commit: feat: add c too\n\nFixes #4"),
	)
	r.Troupe("run", "--label", "w", "--check", "test -f b", w.Brief+" This is issue 4.").Exits(0)
	rig.Contains(t, string(w.Last().Raw), "fix(lexer): stop at the end")
	if size := len(w.Requests()[0].Raw); size > 10_000 {
		t.Errorf("the first request has %d bytes", size)
	}
	r.Troupe("run", "--resume", "w", "and c").Exits(0)
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the message", messageOf(r, "main"), "feat: add the file a\n\nIt was missing. See #9\n\nfeat: add c too\n\nFixes #4")
	rig.Equal(t, "requests", len(w.Requests()), 6)
}

func TestTheDirectorSetsAMessageAndChangesIt(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash("echo >a"), scripted.Say("reword: Not these words"), scripted.Say("Done."))
	r.Troupe("run", "--message", " ", w.Brief).Exits(1).Warns("commit message")
	r.Troupe("run", "--message", "x", "--worktree=false", w.Brief).Exits(1).Warns("needs a worktree")
	r.Troupe("run", "--label", "w", "--message", "-n $(first)\n\n# kept", w.Brief).Exits(0)
	rig.Equal(t, "the first", messageOf(r, r.Outcome("w").Merge.Commit), "-n $(first)\n\n# kept")
	r.Troupe("run", "--resume", "w", "--message", "second", "change nothing").Exits(0).Prints("has the new message")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the history", r.Git("log", "--format=%s"), "second\nStart")
}
