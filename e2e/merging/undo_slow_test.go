//go:build slow

package merging

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestUndoInEveryKindOfCheckout(t *testing.T) {
	const submodule = `git init -q "$PWD-lib"; (cd "$PWD-lib"; echo lib >lib.c; git add .; git commit -qm lib)
		git -c protocol.file.allow=always submodule add -q "$PWD-lib" deps/lib; git commit -qm sub; echo mine >>deps/lib/lib.c; git -C deps/lib branch topic`
	for name, c := range map[string]struct{ user, worker, named string }{
		"unborn":         {"rm -rf .git; git init -qb main; git add README.md; echo >new", "git add -A; git commit -qm first", "committed your unfinished README.md, new"},
		"no index":       {"rm -rf .git; git init -qb main", "git add -A; git switch -qc other", "HEAD from main to other"},
		"detached":       {"git switch -q --detach", "git switch -qc x; git commit -q --allow-empty -m x", "to x"},
		"stashed":        {"echo a >README.md; git stash -q; echo b >README.md; echo >new", "git stash -qu", "made stash"},
		"staged":         {"echo a >README.md; git add .; echo b >README.md; git update-index --assume-unchanged README.md", "git reset -q", "staged or unstaged README.md"},
		"no objects":     {"git branch b", "rm -rf .git/objects/*; echo >README.md", "changed: README.md"},
		"no .git":        {"git branch b; echo >x; git add x", "rm -rf .git", "removed or broke the repository .git"},
		"moved .git":     {"git branch b", "mv .git .old; echo 'gitdir: .old' >.git", "repository"},
		"packed":         {"git branch a/b; git gc -q", "git branch -qD a/b; git branch a; git gc -q --prune=now", "deleted branch a/b"},
		"sha256":         {"rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm x; echo x >.git/info/exclude; echo >x", "rm -rf .git x README.md", "deleted: x"},
		"split index":    {"git config core.splitIndex true; echo >x; git add x", "rm -rf .git x", "x (deleted)"},
		"line endings":   {"echo '*.txt eol=crlf' >.gitattributes; printf 'a\\r\\n' >a.txt; printf 'b\\n' >b.txt; touch -d '1 hour ago' *.txt; git add .; git commit -qm x", "rm *.txt .gitattributes", "a.txt (deleted)"},
		"LFS":            {"git lfs install --local; git lfs track '*.bin'; echo content >a.bin; touch -d '1 hour ago' a.bin; git add .; git commit -qm x", "rm -rf .git a.bin", "a.bin (deleted)"},
		"odd names":      {"echo 'i*' >.gitignore; echo >$'i\\xff\\n'; echo >$'  -u\\xfe'; git add .", "rm i* ./*u?", `deleted: "i`},
		"link for a dir": {"mkdir -p d/e o; echo >d/e/f; echo >o/f", "rm -r d/e; ln -s ../o d/e", "d/e/f (deleted)"},
		"a merge":        {"git switch -qc o; echo o >README.md; git commit -qam o; git switch -q main; echo m >README.md; git commit -qam m; git merge o || true", "git merge --abort", "removed .git/MERGE_HEAD"},
		"a rebase":       {"git switch -qc o; echo o >README.md; git commit -qam o; git switch -q main; echo m >README.md; git commit -qam m", "git rebase o || true", "HEAD from main"},
		"in a submodule": {submodule, "cd deps/lib; git checkout -q .; git branch -qD topic; git commit -q --allow-empty -m w", "overwritten: deps/lib/lib.c"},
		"no submodule":   {submodule, "rm -rf deps .git", "deleted: deps/lib/.git, deps/lib/lib.c"},
		"a copy":         {"echo .env >.gitignore; echo TOKEN=dummy >.env", "cp .env .env.bak", "changed: .env.bak"},
		"a tracked hook": {"mkdir s; echo >s/x; rm -rf .git/hooks; ln -s ../s .git/hooks", "echo >.git/hooks/pre-commit", "your git will run s/pre-commit"},
		"nested":         {"git init -q in; echo >in/f; git -C in add f; git -C in commit -qm x", "mv in moved", "removed or broke the repository in/.git"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Shared(t)
			sh(r, c.user)
			undone(r, c.worker, "").Prints(c.named)
		})
	}
}

func TestUndoInALinkedWorktreeAndInASubdirectory(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `git worktree add -q "$PWD-linked"; cd "$PWD-linked"; mkdir sub; echo >sub/file; git add sub`)
	linked := r.In(r.Dir + "-linked")
	undone(linked, "rm -rf .git sub", "").Prints("deleted: .git")
	r.In(linked.Path("sub")).Troupe("run", "--label", "sub", does(r, "rm file; git init -q").Brief).Exits(0).Prints("sub/file (deleted)")
	linked.Troupe("undo", "sub").Exits(0).Prints("restored:\n  sub/file\nremoved:\n  sub/.git")

	r.Write(".git/hooks/pre-push", "mine")
	r.Troupe("run", "--label", "w", does(r, "rm -rf .git").Brief).Exits(0)
	r.Troupe("undo", "w").Exits(0)
	rig.Equal(t, "the linked worktree", linked.Git("status", "--short"), "A  sub/file")
}

func TestTwoRunsInOneCheckoutAreUndoneApart(t *testing.T) {
	r := rig.Shared(t)
	a, b := r.Actor(scripted.Bash("echo >a1")), r.Actor(scripted.Bash("echo >b1; git branch b; echo >.git/hooks/pre-commit"))
	r.Spawn("--label", "a", a.Brief)
	turnA := a.Next()
	r.Spawn("--label", "b", b.Brief)
	turnB := b.Next()
	turnA.Reply(scripted.Bash("echo >a2"))
	a.Next().Reply(scripted.Say("Done."))
	rig.Lacks(t, r.Troupe("wait", "a").Exits(0).Stdout, "set aside", "branch b")
	r.Troupe("undo", "a").Exits(1).Warns("b is still at work")
	turnB.Reply(scripted.Say("Done."))
	r.Troupe("wait", "b").Exits(0).Prints("set aside: .git/hooks/pre-commit")
	r.Troupe("undo", "a").Exits(0)
	rig.Equal(t, "without a", r.Git("status", "--short")+r.Git("branch", "--list", "b"), "?? b1  b")
	r.Troupe("undo", "b").Exits(0)
	rig.Equal(t, "without both", r.Git("status", "--short")+r.Git("branch", "--list", "b"), "")
}

// pipe makes a named pipe in the checkout's .git, by which a command and the test wait for each other.
func pipe(r *rig.Rig, name string) string {
	rig.Must(r.T, syscall.Mkfifo(r.Path(".git/"+name), 0o600))
	return ".git/" + name
}

func TestBesideABackgroundJobAHookIsSetAsideAndAFileStays(t *testing.T) {
	r := rig.Shared(t)
	start, done := pipe(r, "start"), pipe(r, "done")
	w := r.Actor(scripted.Bash("(cat " + start + "; echo >.git/hooks/pre-commit; echo >late; echo >" + done + ") >/dev/null 2>&1 &"))
	r.Spawn("--label", "w", w.Brief)
	turn := w.Next()
	sh(r, "echo >"+start+"; cat "+done)
	turn.Reply(scripted.Bash("true"))
	w.Next().Reply(scripted.Say("Done."))
	r.Troupe("wait", "w").Exits(0).Prints("set aside: .git/hooks/pre-commit", "by it or by you: late; an undo spares")
	r.Troupe("undo", "w").Exits(0)
	rig.Equal(t, "only the file is there", !r.Exists(".git/hooks/pre-commit") && r.Exists("late"), true)
}

func TestAHookIsSetAsideAndAnUndoFinishedAfterACrash(t *testing.T) {
	r := rig.Own(t)
	inUse(r)
	ready := pipe(r, "ready")
	sh(r, `echo 'slow filter=slow' >.gitattributes; git config filter.slow.clean 'tr -d +'; git config filter.slow.smudge 'cat; echo + | tr -d "\n"
		test ! -e .git/stall || { rm .git/stall; echo >`+ready+`; }'; printf 'x\n+' >slow; touch -d '1 hour ago' slow; git add slow`)
	before := everything(r)
	crash := func(pid int) {
		sh(r, "cat "+ready)
		rig.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	w := r.Actor(scripted.Bash("rm .env slow; git branch -D wip; echo >.git/hooks/pre-commit; git config core.pager x; echo >" + ready + "; sleep 600"))
	r.Spawn("--label", "w", w.Brief)
	crash(daemonPID(r))
	r.Troupe("list").Exits(0)
	rig.Equal(t, "the hook is there", r.Exists(".git/hooks/pre-commit"), false)
	r.Troupe("kill", "w").Exits(0)
	rig.Contains(t, r.Outcome("w").Text(), "set aside: core.pager in .git/config, .git/hooks/pre-commit", "deleted: .env")

	r.Write(".git/stall", "")
	pid := daemonPID(r)
	undo := r.Background("undo", "w")
	crash(pid)
	undo.Wait().Exits(0)
	rig.Equal(t, "after the undo", everything(r), before)
}

// daemonPID is that of the rig's own daemon, which has just said so on its socket.
func daemonPID(r *rig.Rig) int {
	pid := r.Status().PID
	if pid <= 1 {
		r.T.Fatalf("the daemon's pid is %d", pid)
	}
	return pid
}

func TestUndoWorksAcrossFileSystemsAndNamesWhatIsTooLarge(t *testing.T) {
	r := rig.Shared(t)
	dir, err := os.MkdirTemp("/dev/shm", "undo")
	rig.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r = r.In(dir)
	sh(r, "git init -q; head -c 9M /dev/urandom >large; echo huge >.gitignore; git add .; git commit -qm x; git gc -q")
	undone(r, "rm -rf .git large", "")

	r.Write("huge", "")
	rig.Must(t, os.Truncate(filepath.Join(dir, "huge"), 101<<20))
	r.Troupe("run", "--label", "w", does(r, "rm huge").Brief).Exits(0).Prints("lost: huge", "too large or unreadable for the snapshot of your files: huge")
	r.Troupe("undo", "w").Exits(1).Prints("lost, as too large to have been kept:\n  huge")
}
