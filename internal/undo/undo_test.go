package undo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"troupe/internal/git"
)

// scene is a run in a checkout, whose calls and user are shell scripts.
type scene struct {
	*testing.T
	Run
	env    []string
	keeper *Keeper
	calls  *Calls
}

func never(string) bool { return false }

func newScene(t *testing.T, script string) *scene {
	root, err := filepath.EvalSymlinks(t.TempDir())
	dir := t.TempDir()
	s := &scene{T: t, keeper: &Keeper{Dir: dir, Root: root}, calls: &Calls{Path: dir + "/calls"}, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid",
	}}
	s.must(err)
	s.Run = Run{Git: git.New("git", s.env, nil), Dir: dir, Root: root}
	s.sh("git init -qb main; echo 'dev.*' >.gitignore; echo old | tee a b; git add .; git commit -qm old; " + script)
	s.Before = s.take()
	s.tick()
	return s
}

func (s *scene) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *scene) take() *State {
	state, err := s.keeper.Take(s.Context(), Request{Git: s.Git, Since: s.Before, Rebuildable: never})
	s.must(err)
	return state
}

// tick waits until a file that is changed gets a later time than all so far.
func (s *scene) tick() {
	for now := time.Now(); !fileClock().After(now); {
		time.Sleep(time.Millisecond)
	}
}

func (s *scene) sh(script string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = s.Root, s.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	s.tick()
	return strings.Join(strings.Fields(string(output)), " ")
}

func (s *scene) call(script string) {
	b, err := s.calls.load(s.Before)
	s.must(err)
	b.Ended = b.Ended.Add(-shortestGap)
	s.must(save(s.calls.Path+"-between", b))
	s.must(s.calls.NoteOthers(s.Context(), s.Run, never))
	s.must(s.calls.Begin(0))
	s.sh(script)
	s.must(s.calls.NoteEnd(s.Context(), s.Run))
	s.must(s.calls.Last(0))
	s.tick()
}

func (s *scene) end() {
	s.After = s.take()
	_, err := s.Attribute(s.Context(), s.calls)
	s.must(err)
}

func (s *scene) undo(r Run) Result {
	result, err := r.Undo(s.Context(), s.Dir+"/spare")
	s.must(err)
	return result
}

func TestUndoKeepsWhatTheUserDidBetweenCalls(t *testing.T) {
	const commit = "echo mine >a; git commit -qam mine"
	for _, c := range []struct{ user, worker, show, want string }{
		{"echo mine | tee a new", "echo w | tee -a a b new", "cat a b new", "mine old mine"},
		{"echo mine >a", "git checkout a", "cat a", "mine"},
		{"echo mine >a", "mv a c", "ls; cat a", "a b mine"},
		{commit, "echo w | tee a b; git commit -qam w", "git log --format=%s; git status -s; cat a b", "mine old mine old"},
		{commit, "git reset -q --hard HEAD~", "git log --format=%s; git status -s; cat a", "mine old mine"},
		{commit + "; git branch mine", "git branch w; git pack-refs --all", "git log --format=%s; git branch --format='%(refname:short)'", "mine old main mine"},
	} {
		t.Run(c.worker, func(t *testing.T) {
			s := newScene(t, "")
			s.call("true")
			s.sh(c.user)
			s.call(c.worker)
			s.end()
			left := s.sh(c.show + " || true")
			if result := s.undo(s.Run); s.sh(c.show) != c.want || len(result.Failed) > 0 {
				t.Errorf("after the undo: %q, want %q; %+v", s.sh(c.show), c.want, result)
			}
			s.undo(Run{Git: s.Git, Dir: s.Dir, Root: s.Root, Before: s.After, After: s.Before})
			if got := s.sh(c.show + " || true"); got != left {
				t.Errorf("after the redo: %q, want %q", got, left)
			}
		})
	}
}

func TestADatabaseGoesBackWholeOrNotAtAll(t *testing.T) {
	for _, c := range []struct{ worker, user, want string }{
		{"echo w | tee dev.db dev.db-wal", "true", "old"},
		{"echo w >dev.db", "echo mine >dev.db-wal", "w mine"},
		{"echo w | tee dev.db dev.db-wal", "echo mine >dev.db", "mine w"},
	} {
		s := newScene(t, "echo old >dev.db")
		s.call(c.worker)
		s.end()
		s.sh(c.user)
		if s.undo(s.Run); s.sh("cat dev.*") != c.want {
			t.Errorf("%+v: got %q", c, s.sh("cat dev.*"))
		}
	}
}

func TestADamagedCopyIsNotRestored(t *testing.T) {
	s := newScene(t, "echo secret >dev.env")
	s.call("echo w >dev.env")
	s.end()
	s.must(os.Truncate(s.keeper.keptPath(s.Before.Loose["dev.env"].ID), 0))
	if result := s.undo(s.Run); len(result.Failed) != 1 || s.sh("cat dev.env") != "w" {
		t.Errorf("the file has %q after %+v", s.sh("cat dev.env"), result)
	}
}
