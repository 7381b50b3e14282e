package git

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestReplayAgreesWithGitMerge(t *testing.T) {
	const (
		apart    = `change() { edit 2 worker f; }; onto() { edit 19 user f; }; `
		together = `change() { edit 2 worker f; }; onto() { edit 2 user f; }; `
		ours     = `git config merge.ours.driver true; `
		endings  = `seq 20 | sed $'s/$/\r/' >f; change() { edit $'2\r' worker f; }; onto() { echo 'f text' >.gitattributes; seq 20 >f; }; `
		renamed  = `change() { edit 2 worker f; }; onto() { git mv f g; edit 19 user g; }; `
		moved    = `mkdir d; seq 9 >d/a; change() { echo >d/new; }; onto() { git mv d e; }; `
	)
	for name, c := range map[string]struct{ setup, lost string }{
		"ours":                 {apart + ours + `echo 'f merge=ours' >.gitattributes`, "[f] []"},
		"ours by default":      {together + ours + `git config merge.default ours`, "[f] []"},
		"ours, renamed":        {renamed + ours + `echo '* merge=ours' >.gitattributes`, "[g] []"},
		"ours, binary":         {ours + `echo 'f merge=ours' >.gitattributes; change() { printf '\0a' >f; }; onto() { printf '\0b' >f; }`, "[f] []"},
		"ours, already there":  {ours + `echo 'f merge=ours' >.gitattributes; change() { edit 2 worker f; }; onto() { change; edit 19 user f; }`, "[] []"},
		"theirs":               {apart + `git config merge.theirs.driver 'cp %B %A'; echo 'f merge=theirs' >.gitattributes`, "[] [f]"},
		"union":                {together + ours + `echo 'f merge=union' >.gitattributes`, "[] []"},
		"renormalize":          {endings + `git config merge.renormalize true`, "[] []"},
		"no renormalize":       {endings, "[] []"},
		"renames":              {renamed, "[] []"},
		"no renames":           {renamed + `git config merge.renames false`, "[] []"},
		"no renames in a diff": {renamed + `git config diff.renames false`, "[] []"},
		"directory renames":    {moved + `git config merge.directoryRenames true`, "[] []"},
		"directory conflict":   {moved, "[] []"},
	} {
		t.Run(name, func(t *testing.T) {
			r, sh := diverged(t, c.setup)
			merged, err := r.Replay(t.Context(), sh("git rev-parse main~"), "change", "main")
			got := "conflict"
			if merged.Clean {
				got = merged.Tree
			}
			if want := sh(`if git merge -q --no-edit change >&2; then git rev-parse HEAD^{tree}; else echo conflict; fi`); err != nil || got != want {
				t.Errorf("got %s (%v), and git merge %s", got, err, want)
			}
			if lost := fmt.Sprint(merged.LostChange, merged.LostOnto); lost != c.lost {
				t.Errorf("lost %s, want %s", lost, c.lost)
			}
		})
	}
}

func TestAConflictElsewhereDoesNotTurnADriverRound(t *testing.T) {
	r, sh := diverged(t, `git config merge.ours.driver true; echo 'f merge=ours' >.gitattributes
		change() { edit 2 worker f; echo worker >text; printf '\0worker' >binary; }; onto() { edit 19 user f; echo user >text; printf '\0user' >binary; }`)
	merged, err := r.Replay(t.Context(), sh("git rev-parse main~"), "change", "main")
	if err != nil {
		t.Fatal(err)
	}
	got := sh(fmt.Sprintf(`git show %[1]s:f %[1]s:text %[1]s:binary | tr -d '\0' | grep -a er`, merged.Tree))
	if want := "19 user\nworker\nuser\nworker"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommitReadsRightWhateverTheUsersEncoding(t *testing.T) {
	r, sh := diverged(t, `git config i18n.commitEncoding GBK; git config user.name $'\xcd\xf5'; change() { echo >a; }; onto() { echo >b; }`)
	commit, err := r.Commit(t.Context(), "main^{tree}", "解析")
	if got := sh("git log -1 --encoding=UTF-8 --format='%an %cn %s' " + commit); err != nil || got != "王 王 解析" {
		t.Errorf("got %q (%v)", got, err)
	}
}

// diverged is a repository in which the script's functions change and onto have each made a commit, the second on main.
func diverged(t *testing.T, setup string) (*Repo, func(script string) string) {
	t.Helper()
	dir := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	sh := func(script string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
		cmd.Dir, cmd.Env = dir, env
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", script, err)
		}
		return strings.TrimSpace(string(output))
	}
	sh(`git init -qb main; git config user.name Test; git config user.email test@example.invalid; seq 20 >f
		edit() { sed "s/^$1\$/& $2/" $3 >t; mv t $3; }; commit() { git add -A; git commit -qm x; }
		` + setup + `
		commit; git switch -qc change; change; commit; git switch -q main; onto; commit`)
	r, err := New("git", env, nil).Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return r, sh
}
