package merging

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
)

// edit is a command that appends a word to one line of a numbered file.
func edit(file, line, word string) string {
	return "sed 's/^" + line + "$/& " + word + "/' " + file + " >edited; mv edited " + file + "; "
}

func TestAMergeDriverKeepsTheSideThatGitMergeWouldAndTheOtherIsNamed(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `seq 20 >s.ini; echo 's.ini merge=ours' >.gitattributes; git config merge.ours.driver true; git add -A; git commit -qm x`)
	merged(r, "both", edit("s.ini", "2", "worker")+"echo >both")
	sh(r, edit("s.ini", "19", "user")+"git commit -qam mine")
	mine := r.Read("s.ini")
	const note = "a merge driver dropped the edits of both to s.ini; they are kept as "
	_, ref, _ := strings.Cut(r.Troupe("land").Exits(0).Prints("landed ", "\nworker: both (", note).Stdout, note)
	rig.Equal(t, "the user's file", r.Read("s.ini"), mine)
	rig.Contains(t, r.Git("show", strings.TrimSpace(ref)+":s.ini"), "2 worker")

	merged(r, "only", edit("s.ini", "3", "worker"))
	sh(r, edit("s.ini", "18", "user")+"git commit -qam mine")
	r.Troupe("land").Prints("dropped the edits of only to s.ini")
	r.Troupe("wait", "only").Prints("dropped, as a merge driver kept none of it")
}

func TestNoSettingTurnsALandingIntoAnotherMerge(t *testing.T) {
	r := rig.Shared(t)
	sh(r, `git config pull.twohead ours; git config merge.ff false; git config branch.main.mergeOptions '-s ours --no-commit'
		git config i18n.commitEncoding GBK`)
	commit := merged(r, "解析", "echo >解析").Merge.Commit
	r.Troupe("land").Exits(0).Prints("landed " + commit)
	rig.Equal(t, "the branch", r.Git("log", "-1", "--encoding=UTF-8", "--format=%H %s"), commit+" Update 解析")
	merged(r, "b", "echo >b")
	r.Troupe("land", "--squash").Exits(0).Prints("\nworker: b (")
	rig.Equal(t, "what is staged", r.Git("status", "--short"), "A  b")
}

func TestTroupeWorksFromAGitHook(t *testing.T) {
	r := rig.Shared(t)
	w := does(r, `echo >new; git status --short; env | grep -E '^GIT_(DIR|INDEX|AUTHOR|PREFIX)' | wc -l | xargs echo variables:`)
	r.Write("brief", w.Brief)
	sh(r, `git worktree add -q -b side "$PWD-side"
		printf '#!/bin/sh\ntroupe run --label w --check "git diff --quiet HEAD" "$(cat "%s/brief")"\n' "$PWD" >.git/hooks/pre-commit
		chmod +x .git/hooks/pre-commit; cd "$PWD-side"; echo mine >README.md; git commit -qam Mine --date=2001-01-01T00:00:00`)
	rig.Contains(t, w.Last().LastResult(), "?? new\nvariables: 0")
	side := r.In(r.Dir + "-side")
	r.Troupe("land").Exits(0).Prints("not landed", "waiting: w (started from the shell) on troupe/side-", "for side; ", "from "+side.Dir)
	side.Troupe("land").Exits(0).Prints("worker: w (")
	rig.Equal(t, "the files", filesOn(r, "side~")+", "+filesOn(r, "side"), "README.md, README.md new")
	rig.Lacks(t, side.Git("log", "-1", "--format=%ad"), "2001")
	r.Troupe("land").Prints("nothing to land")
}
