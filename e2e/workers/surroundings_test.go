package workers

import (
	"os"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestIgnoredInstructionsAreReadInAWorktreeAndNeverMerged(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", "*.local.md\n")
	r.Write("[sub]/file", "text\n")
	r.Commit("Start")
	r.Write("AGENTS.local.md", "my own rule\n")
	rig.Must(t, os.Symlink(r.Write(r.Dir+"-dotfiles/rules.md", "my linked rule\n"), r.Path("[sub]/CLAUDE.local.md")))
	w := r.Actor(scripted.Write("[sub]/new", "text\n"), scripted.Say("done"))
	rig.Lacks(t, r.Troupe("run", "--worktree", w.Brief).Exits(0).Stdout, "local.md")
	rig.Equal(t, "the rules were read", [2]bool{w.Requests()[0].Has("my own rule"), w.Last().Has("my linked rule")}, [2]bool{true, true})
	r.Troupe("land").Exits(0)
	rig.Lacks(t, r.Git("ls-files")+r.Troupe("gc").Exits(0).Stdout, "local.md")
}

func TestNothingWaitsForAnEditorOrLoadsAHugeFile(t *testing.T) {
	r := rig.Shared(t)
	rig.Must(t, os.Truncate(r.Write("huge", "a line\n"), 400<<20))
	w := r.Actor(scripted.Bash("cd $(mktemp -d) && git init -q && EDITOR='sleep 600;' git -c user.name=a -c user.email=a@b commit --allow-empty"))
	id := r.Spawn(w.Brief)
	turn := w.Next()
	rig.Contains(t, turn.LastResult(), "empty commit message")
	turn.Reply(scripted.Tool("edit", map[string]any{"file_path": "huge", "old_string": "a line", "new_string": "another"}))
	rig.Contains(t, w.Next().LastResult(), "8 MiB")
	r.Troupe("kill", id).Exits(0)
}

func TestALongCheckRunsAndItsColoursAreStripped(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 1\n")
	r.Commit("Start")
	w := r.Actor(scripted.Write("new", "text\n"), scripted.Say("done"), scripted.Say("done again"))
	check := strings.Repeat(":\n", 16_000) + `test ! -e new || { printf '[\033[1;31mERROR\033[0m] red\n'; exit 7; }` + "\n:"
	r.Troupe("run", "--check", check, w.Brief).Exits(1).Prints("exited with 7", "[ERROR] red")
	rig.Contains(t, w.Last().Since(), "[ERROR] red")
}
