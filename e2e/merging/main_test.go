package merging

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

// does is a worker that runs a command and reports, in each of its turns.
func does(r *rig.Rig, commands ...string) *rig.Actor {
	var replies []scripted.Reply
	for _, command := range commands {
		replies = append(replies, scripted.Bash(command), scripted.Say("Done as asked."))
	}
	return r.Actor(replies...)
}

// merged runs a worker in a worktree, which must end with its work merged.
func merged(r *rig.Rig, label, command string, flags ...string) run.Envelope {
	r.T.Helper()
	args := append([]string{"run", "--json", "--worktree", "--label", label, does(r, command).Brief}, flags...)
	return rig.Decode[run.Envelope](r.Troupe(args...).Exits(0).Prints(`"merge":`))
}

func worktreeOf(r *rig.Rig, label string) *rig.Rig {
	r.T.Helper()
	for _, listed := range rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json")) {
		if listed.Label == label {
			return r.In(listed.Worktree)
		}
	}
	r.T.Fatalf("no run has the label %s", label)
	return nil
}

func filesOn(r *rig.Rig, commit string) string {
	return strings.ReplaceAll(r.Git("ls-tree", "-r", "--name-only", commit), "\n", " ")
}

// checkoutState is all that troupe must leave alone: the files, the index, HEAD and the stash.
func checkoutState(r *rig.Rig) string {
	state := r.Git("rev-parse", "HEAD") + r.Git("stash", "list") + fmt.Sprintf(" %x", sha256.Sum256([]byte(r.Read(".git/index"))))
	rig.Must(r.T, filepath.WalkDir(r.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return filepath.SkipDir
		}
		content, _ := os.ReadFile(path)
		state += fmt.Sprintf(" %s=%q", strings.TrimPrefix(path, r.Dir), content)
		return err
	}))
	return state
}

// awaitLog waits until a run's transcript has a text.
func awaitLog(r *rig.Rig, name, text string) {
	r.T.Helper()
	r.Background("logs", "-f", name).Out.Await(text)
}

// tally is a file that the sandbox lets a check add to.
func tally(r *rig.Rig) string {
	file, err := os.CreateTemp("/tmp", "troupe-tally")
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = os.Remove(file.Name()) })
	rig.Must(r.T, file.Close())
	return file.Name()
}
