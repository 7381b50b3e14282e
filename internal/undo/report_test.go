package undo

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatARunDestroysIsNamedAndComesBack(t *testing.T) {
	const (
		worktree = "echo x >.git/info/exclude; git worktree add -q --detach x/w; cd x/w; git commit -q --allow-empty -m own; echo staged >c; git add c"
		inside   = "git -C x/w status -s; git -C x/w log --format=%s; git -C x/w show :c"
		output   = "printf 'out\\ndata' >.git/info/exclude; mkdir -p out data/target; echo r | tee out/r data/target/l"
	)
	for _, c := range []struct{ before, worker, since, named, show string }{
		{worktree, "git worktree remove --force x/w; git gc -q --prune=now", "", "removed .git/worktrees/w", inside},
		{worktree, "git clean -qffdx", "git worktree prune", "x/w/c", inside},
		{worktree, "rm -r .git/worktrees", "", "removed .git/worktrees/w", inside},
		{output + "; touch data/target/{1..300}", "rm out/* data/target/l", "", "deleted: data/target/l, out/r", "cat out/r data/target/l"},
		{output, "echo w >out/r; touch out/{1..300}", "", "overwritten: out/r", "cat out/r"},
		{"", "git update-index --skip-worktree a; git update-index --assume-unchanged b", "", "skip-worktree of a, b", "git ls-files -v"},
		{"git update-index --skip-worktree a", "git update-index --no-skip-worktree a", "echo >c; git add c", "skip-worktree of a", "git ls-files -v a"},
		{"git commit -q --allow-empty -m lost; git reset -q HEAD~; echo s >a; git stash -q", "git reflog expire --expire=now --all; git gc -q --prune=now", "",
			"reflog of HEAD, branch main", "git reflog --format=%s main; git stash list"},
		{"echo s >a; git stash -q", "git reflog expire --expire=now refs/stash", "", "dropped stash", "git stash list"},
		{"", "git rm -q a; touch .git/{index,refs/heads/main}.lock", "", "left the lock .git/index.lock, .git/refs/heads/main.lock", "git status -s; find .git -name '*.lock'"},
		{"echo TOKEN=dummy >dev.env; cp dev.env copy", "rm copy", "", "deleted: copy (not in the diff)", "cat copy"},
	} {
		t.Run(c.worker, func(t *testing.T) {
			s := newScene(t, c.before)
			want := s.sh(c.show)
			s.call(c.worker)
			s.end()
			report, err := s.Report(t.Context())
			if s.must(err); !strings.Contains(strings.Join(report.Lines(), "\n"), c.named) {
				t.Errorf("the outcome %q lacks %q", report.Lines(), c.named)
			}
			s.sh(c.since)
			if result := s.undo(s.Run); len(result.Restored) == 0 || len(result.Failed)+len(result.Lost) > 0 || s.sh(c.show) != want {
				t.Errorf("after the undo: %q, want %q; %+v", s.sh(c.show), want, result)
			}
			if result := s.undo(s.Run); len(result.Restored)+len(result.Removed) > 0 {
				t.Errorf("a second undo did %+v", result)
			}
		})
	}
}

func TestWhatGoesFromLargeOutputIsNamed(t *testing.T) {
	s := newScene(t, "echo out >.git/info/exclude; mkdir out; truncate -s 17M out/results")
	s.call("rm out/*")
	s.end()
	report, err := s.Report(t.Context())
	s.must(err)
	if lost := s.undo(s.Run).Lost; !strings.Contains(strings.Join(report.Lines(), ""), "out/results") || !slices.Equal(lost, []string{"out/results"}) {
		t.Errorf("the outcome is %q, and the undo names %q", report.Lines(), lost)
	}
}

func TestACopyOfAnIgnoredFileIsInNoTree(t *testing.T) {
	s := newScene(t, "echo TOKEN=dummy >dev.env; cp dev.env mine; cp dev.env edited")
	s.call("cp dev.env new; echo more >>edited")
	s.After = s.take()
	changes, err := s.Attribute(t.Context(), s.calls)
	if s.must(err); s.Before.Tree != s.After.Tree || len(changes) != 1 || changes[0].Path != "new" {
		t.Errorf("the trees are %s and %s, and the changes %+v", s.Before.Tree, s.After.Tree, changes)
	}
}

func TestTheUsersLockStays(t *testing.T) {
	s := newScene(t, "")
	s.call("echo w >a")
	s.sh("touch .git/index.lock")
	s.end()
	s.undo(s.Run)
	s.sh("test -e .git/index.lock")
}
