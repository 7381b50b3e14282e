package git

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// logCommands returns a function that lists the commands which a worktree has run over all its files.
func logCommands(t *testing.T, w *Worktree) func() string {
	script := filepath.Join(t.TempDir(), "git")
	if err := os.WriteFile(script, []byte("#!/bin/sh\necho \"$*\" >>\"$0.log\"; exec git \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	w.git.program = script
	return func() string {
		log, _ := os.ReadFile(script + ".log") // there may have been none
		return fmt.Sprintf("%s", regexp.MustCompile(`ls-files|read-tree|update-index`).FindAll(log, -1))
	}
}

func TestAnAdoptedSpareHasTheCommitAfterOnePass(t *testing.T) {
	const (
		submodule = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub; git commit -qm x"
		repaired  = "[update-index read-tree]"
		loaded    = "[ls-files read-tree ls-files]"
	)
	for name, c := range map[string]struct{ before, after, passes, empty string }{
		"the same commit":  {passes: "[update-index]"},
		"a later commit":   {after: "git mv f g; git commit -qm x", passes: "[read-tree]"},
		"a lost file":      {after: `rm "$spare"/f`, passes: repaired},
		"an edited file":   {after: `echo >>"$spare"/f`, passes: repaired},
		"a changed mode":   {after: `chmod +x "$spare"/f`, passes: repaired},
		"a submodule":      {before: submodule, passes: loaded, empty: "sub"},
		"a new submodule":  {after: submodule, passes: loaded, empty: "sub"},
		"a gone submodule": {before: submodule, after: "git rm -q --cached sub; git commit -qm x", passes: loaded},
	} {
		t.Run(name, func(t *testing.T) {
			r, sh := diverged(t, "change() { touch a; }; onto() { touch b; }")
			spare, dir := t.TempDir(), filepath.Join(sh("pwd -P"), "tree")
			if err := r.CheckOutSpare(t.Context(), spare, sh(c.before+"\ngit rev-parse HEAD")); err != nil {
				t.Fatal(err)
			}
			commit := sh(fmt.Sprintf("spare='%s/files'; %s\ngit rev-parse HEAD", spare, c.after))
			w, err := r.AddWorktree(t.Context(), dir, "--detach", commit)
			if err != nil {
				t.Fatal(err)
			}
			passes := logCommands(t, w)
			empty, err := w.Adopt(t.Context(), spare, commit)
			if err != nil || fmt.Sprint(empty) != "["+c.empty+"]" || passes() != c.passes {
				t.Errorf("the empty submodules are %v after %s (%v)", empty, passes(), err)
			}
			if differs := sh("git -C tree status --short"); differs != "" {
				t.Errorf("the worktree differs from its commit: %s", differs)
			}
			if staged, err := w.Peek(t.Context(), func(string) bool { return true }); err != nil || staged.HasSubmodules != (c.empty != "") {
				t.Errorf("staged %+v (%v)", staged, err)
			}
		})
	}
}
