package git

import (
	"path/filepath"
	"testing"
)

func TestABranchIsFoundInEachWorktreeThatHasIt(t *testing.T) {
	repo, sh := diverged(t, "change() { touch a; }; onto() { touch b; }")
	sh("git branch one; git branch one-more; git branch free; git worktree add -q 'a b' one; git worktree add -qf c one; git worktree add -q d one-more")
	dirs, err := repo.CheckedOutIn(t.Context(), "one")
	if err != nil || len(dirs) != 2 || filepath.Base(dirs[0]) != "a b" || filepath.Base(dirs[1]) != "c" {
		t.Errorf("one is in %q: %v", dirs, err)
	}
	if dirs, err := repo.CheckedOutIn(t.Context(), "free"); err != nil || dirs != nil {
		t.Errorf("free is in %q: %v", dirs, err)
	}
}
