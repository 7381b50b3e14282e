package merging

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// asWorker lets a worker's command commit.
const asWorker = "set -e; export GIT_{AUTHOR,COMMITTER}_NAME=w GIT_{AUTHOR,COMMITTER}_EMAIL=w@example.invalid; "

// inUse gives a checkout all the kinds of unfinished work.
func inUse(r *rig.Rig) {
	sh(r, `mkdir src data node_modules; echo code >src/a.go; printf '.env\ndata\nnode_modules\n' >.gitignore; git add -A; git commit -qm code
		git tag -am one v1; git switch -qc wip; git commit -q --allow-empty -m wip; git switch -q main
		for n in 1 2; do echo $n >src/a.go; git stash push -qm "try $n"; done
		echo staged >src/a.go; git add src; echo unstaged >>src/a.go; echo draft >notes; chmod 600 notes; ln -s notes link
		echo TOKEN=dummy-0123456789 >.env; chmod 600 .env; echo rows >data/dev.db; mkdir data/empty; echo dep >node_modules/x
		printf '#!/bin/sh\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push; git config alias.mine '!true'`)
}

// everything describes all that an undo must bring back.
func everything(r *rig.Rig) string {
	r.T.Helper()
	return r.Start(r.Command("bash", "-c", `
		find . -name .git -prune -o -name .old -prune -o -name node_modules -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort
		find . -name .git | sort | while read -r dir; do (cd "$dir/.."; pwd; git symbolic-ref -q HEAD; git rev-parse -q --verify HEAD
			git for-each-ref; git stash list --format='%H %gs'; git ls-files -sv; git config --local -l
			ls -l "$(git rev-parse --git-path hooks)" | awk '!/sample|total/ {print $1, $9}'; git fsck --no-dangling --no-progress) 2>&1; done`)).Wait().Stdout
}

// undone runs a command as a worker, and checks that undo, redo and undo lead to the states before and after it.
// between is the user's.
func undone(r *rig.Rig, command, between string) rig.Result {
	r.T.Helper()
	before := everything(r)
	outcome := r.Troupe("run", "--label", "w", does(r, asWorker+command).Brief).Exits(0)
	if between != "" {
		sh(r, between)
	}
	after := everything(r)
	rig.Equal(r.T, "the worker changed something", before != after, true)
	id := strings.Fields(outcome.Stderr)[1]
	r.Troupe("undo", id).Exits(0).Prints("troupe undo --redo")
	rig.Equal(r.T, "after the undo", everything(r), before)
	r.Troupe("undo", id).Exits(0).Prints("nothing to undo")
	r.Troupe("undo", "--redo", id).Exits(0)
	if !strings.Contains(after, "missing object") { // a redo removes no object
		rig.Equal(r.T, "after the redo", everything(r), after)
	}
	r.Troupe("undo", id).Exits(0)
	rig.Equal(r.T, "after the second undo", everything(r), before)
	return outcome
}

func TestATidyingWorkerIsNamedAndUndoneAfterTheUsersGC(t *testing.T) {
	r := rig.Shared(t)
	inUse(r)
	outcome := undone(r, "git reset -q --hard; git clean -qfdx; git stash clear; git branch -qD wip; git tag -d v1; rm .git/hooks/pre-push",
		"git reflog expire --expire=now --all; git gc -q --prune=now")
	outcome.Prints("deleted: .env, data/dev.db (not in the diff)", "deleted: node_modules/ (dependencies", "deleted branch wip (was ", "tag v1",
		"On main: try 2", "removed .git/hooks/pre-push", "undo: `troupe undo ")
	rig.Lacks(t, outcome.Stdout+r.Troupe("diff", "w").Stdout, "dummy-0123456789")
}

func TestUndoBringsBackARemovedRepository(t *testing.T) {
	r := rig.Shared(t)
	inUse(r)
	outcome := undone(r, "rm -rf .git src .gitignore; cp .env env.txt; git init -qb fresh; git add -A; git commit -qm anew", "")
	outcome.Prints("replaced the repository .git", "src/a.go (deleted)")
	rig.Lacks(t, r.Troupe("diff", "w").Prints("-unstaged").Stdout, "dummy-0123456789", "node_modules/x")
	rig.Equal(t, "the dependencies", r.Read("node_modules/x"), "dep\n")
	rig.Contains(t, r.Git("reflog", "wip"), "commit: wip")
}

func TestACommitOfTheUsersFilesIsNamedAndUndoSparesWhatTheUserChanged(t *testing.T) {
	r := rig.Shared(t)
	inUse(r)
	main := r.Git("rev-parse", "main")
	w := r.Actor(scripted.Bash(asWorker + "echo w | tee a b README.md .env; git add -A; git commit -qm all; git branch theirs; git config a.theirs 1"))
	r.Spawn("--label", "w", w.Brief+" Do not touch .troupe.yaml.")
	turn := w.Next()
	rig.Contains(t, string(turn.Raw), "do not commit")
	sh(r, "echo meanwhile >mine; git branch mine wip")
	r.Troupe("undo", "w").Exits(1).Warns("is still at work", "troupe kill")
	turn.Reply(scripted.Bash("echo 'editTests: true' >.troupe.yaml"))
	w.Next().Reply(scripted.Say("Done."))
	outcome := r.Troupe("wait", "w").Exits(0).Prints("moved branch main from", "committed your unfinished link, notes, src/a.go", "overwritten: .env",
		"set aside: .troupe.yaml")
	rig.Lacks(t, outcome.Stdout, "branch mine")

	sh(r, "echo since | tee b .env; git branch -f theirs wip; git config a.mine 1")
	undo := r.Troupe("undo", "w").Exits(0).Prints("spared, as changed since or by somebody else:\n  b\n  mine\n  branch theirs\n  .env\n  branch mine\n")
	rig.Equal(t, "the files", r.Read("b")+r.Read("mine")+r.Read(".env"), "since\nmeanwhile\nsince\n")
	rig.Equal(t, "the settings", r.Git("config", "--get-regexp", `^a\.`), "a.mine 1")
	rig.Equal(t, "main", r.Git("rev-parse", "main"), main)
	rig.Equal(t, "the status", r.Git("status", "--short"), "MM src/a.go\n?? b\n?? link\n?? mine\n?? notes")
	copies := regexp.MustCompile(`is in (.*)`).FindStringSubmatch(undo.Stdout)[1]
	rig.Equal(t, "the earlier .env", r.Read(copies+"/.env"), "TOKEN=dummy-0123456789\n")
}

func TestWhatAWorkerLeavesForGitToRunIsSetAsideAndTheUsersStays(t *testing.T) {
	r := rig.Shared(t)
	inUse(r)
	ran := r.Dir + "-ran"
	program := "touch " + ran
	hook := "#!/bin/sh\n" + program + "\n"
	w := r.Actor(scripted.Write(".git/hooks/post-commit", hook), scripted.Bash(`printf '`+hook+`' | tee -a .git/hooks/pre-{commit,push}; chmod +x .git/hooks/*
		git config core.fsmonitor '`+program+`'; git config alias.mine '!`+program+`'; git config alias.co checkout
		git config credential.https://me:dummy-password@example.invalid.helper x
		git init -q src; git -C src config core.fsmonitor '`+program+`'`))
	r.Spawn("--label", "w", w.Brief)
	turn := w.Next()
	sh(r, "git status; git mine; git commit -qm x; git config core.editor mine; printf '#!/bin/sh\n' >.git/hooks/commit-msg")
	turn.Reply(scripted.Bash("git config include.path ../more"))
	w.Next().Reply(scripted.Say("Done."))
	outcome := r.Troupe("wait", "w").Exits(0).Prints("set aside: .git/hooks/post-commit, core.fsmonitor in .git/config", "alias.mine in", ".git/hooks/pre-push",
		"include.path in", "core.fsmonitor in src/.git/config")
	rig.Lacks(t, outcome.Stdout, "dummy-password")
	sh(r, "git -C src status")
	rig.Equal(t, "the worker's program ran", r.Exists(ran), false)
	rig.Equal(t, "the hooks", r.Read(".git/hooks/pre-push")+r.Read(".git/hooks/commit-msg"), "#!/bin/sh\n#!/bin/sh\n")
	rig.Equal(t, "the settings", r.Git("config", "--local", "--get-regexp", "editor|alias|include|helper"), "core.editor mine\nalias.co checkout\nalias.mine !true")
	r.Troupe("undo", "w").Exits(0).Prints("removed:\n  src/.git\n")
	rig.Equal(t, "the user's setting", r.Git("config", "core.editor"), "mine")
	rig.Equal(t, "the user's hook", r.Exists(".git/hooks/commit-msg"), true)
}

func TestUndoWorksWithoutARepositoryAndRefusesAWorktree(t *testing.T) {
	r := rig.Shared(t)
	merged(r, "apart", "echo >x")
	r.Troupe("undo", "apart").Exits(1).Warns("worked in a worktree", "troupe drop")

	r.Troupe("run", does(r, "echo 'check: true' >.troupe.yaml").Brief+"\nconfirmed: .troupe.yaml").Exits(0).Prints("note: the run changed .troupe.yaml")

	rig.Must(t, os.Mkdir(r.Dir+"-plain", 0o700))
	plain := r.In(r.Dir + "-plain")
	plain.Write("dir/file", "before\n")
	plain.Write("dir/Cargo.lock", "pinned\n")
	undone(plain, "rm -r dir; echo >dir; git init -q; git add -A; git commit -qm x", "").Prints("created the repository .git")
}
