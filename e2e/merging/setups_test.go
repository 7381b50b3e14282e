package merging

import (
	"testing"

	"troupe/e2e/rig"
)

// sh runs a script as the user.
func sh(r *rig.Rig, script string) {
	r.T.Helper()
	r.Start(r.Command("bash", "-ec", "git() { command git -c user.name=Test -c user.email=test@example.invalid \"$@\"; }\n"+script)).Wait().Exits(0)
}

func TestOnlyTheWorkersOwnChangesAreCommitted(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "setup: rm -r dist; echo local >lock\n")
	r.Write(".gitignore", "target\n")
	sh(r, `mkdir dist d; touch dist/keep lock d/x; printf 'a\r\n' >old.txt; git add -A; git commit -qm x
		echo '*.txt text' >.gitattributes; git add .gitattributes; git commit -qm y
		git config core.ignorecase true; git config core.filemode false; git branch troupe`)
	envelope := merged(r, "w", `echo local >lock; touch old.txt; mv README.md Readme.md; rm -r d; echo >d; chmod +x d
		mkdir -p src/target rust/target; touch src/target/code rust/target/CACHEDIR.TAG
		git init -q fresh; git init -q nested; git -C nested -c user.name=a -c user.email=a@b commit -q --allow-empty -m history`, "--check", "test -x d")
	rig.Equal(t, "changed", envelope.Changed.String(), "README.md, Readme.md, d, d/x")
	rig.Equal(t, "ignored", envelope.Ignored.String(), "nested/.git, src/target/code")
	rig.Contains(t, envelope.Merge.Branch, "troupe-work/main-")
}

func TestACheckSeesWorkOutsideASparseCheckout(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 0\n")
	sh(r, `mkdir in out; echo 1 >in/a; echo 2 >out/b; echo 3 >out/c; git add -A; git commit -qm x; git config uploadpack.allowFilter true
		git clone -q --filter=blob:none --sparse file://$PWD "$PWD part é"; git -C "$PWD part é" sparse-checkout set in`)
	r = r.In(r.Dir + " part é")
	r.Troupe("run", "--check", "! grep -r BROKEN out", does(r, "mkdir out; echo BROKEN >out/b").Brief).Exits(1).Prints("check_failed", "out/b:BROKEN")
	r.Troupe("run", does(r, "mkdir out; echo >out/new").Brief).Exits(0).Prints("changed: out/new\n")
}

func TestAChecksVerdictCannotBeAvoided(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: test ! -e poison\n")
	merged(r, "a", "echo >a")
	r.Troupe("run", "--label", "quitter", "--check", "false", does(r, "echo >b", "rm b", "true").Brief).Exits(1).Prints("check_failed", "after 2 repairs")
	r.Troupe("run", "--check", "true\ntest -e c", does(r, "true", "true", "true").Brief).Exits(1).
		Prints("check_failed", "the check `true ⏎ test -e c` exited with 1", "changed: nothing")
	r.Troupe("land", "quitter").Exits(1).Warns("land_refused", "has no merged work")
	sh(r, "git stash -qu; touch poison; git add poison; git commit -qm x")
	r.Troupe("land").Exits(1).Prints("check_failed")
}

func TestWorkThatTheUserTookByHandIsNeitherLostNorMissed(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "first", "echo 1 >a")
	sh(r, "git merge -q --squash "+merged(r, "second", "echo 2 >a").Merge.Branch+"; git commit -qm Squashed")
	r.Troupe("land").Prints("nothing to land")

	sh(r, "git merge -q "+merged(r, "tried", "echo >tried").Merge.Branch+"; troupe list; git reset -q --hard ORIG_HEAD; troupe gc")
	rig.Contains(t, r.Git("log", "--all", "--name-only"), "\ntried")

	merged(r, "staged", "echo >staged")
	r.Troupe("land", "--squash").Exits(0)
	r.Troupe("run", "--after", "staged", "x").Exits(1).Prints("dependency_failed", "is not in a commit on main")
}

func TestASnapshotHasAConflictThatTheUserIsResolving(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `git switch -qc other; git rm -q README.md; git commit -qm x; git switch -q main; echo m >README.md; git commit -qam y
		git merge other || echo precious >README.md`)
	r.Troupe("run", "--label", "w", does(r, "echo theirs >README.md").Brief).Exits(0)
	r.Troupe("diff", "w").Prints("-precious")
}
