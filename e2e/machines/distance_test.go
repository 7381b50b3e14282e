package machines

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestAWorkerOnANodeAsksIsSteeredIsRepairedAndLands(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	n, _ := f.join("far", 2)
	f.Rig = f.With("DEEPSEEK_API_KEY", "") // this machine needs no key
	f.Write(".gitignore", "AGENTS.local.md\n")
	f.Write(".troupe.yaml", "check: test ! -e broken && "+onNode(n)+"\n")
	f.Commit("Add a check")
	f.Git("tag", "-am", "The first", "v1.0")
	f.Write("AGENTS.local.md", "A rule of my own.\n")
	f.Write(".git/info/exclude", "*.scratch\n")

	w := f.Actor(scripted.Bash("echo one > one; touch broken notes.scratch; git log --format=%s main; git describe; cat "+n.State("cluster.creds")), rig.Ask("Plum or pear?"))
	f.Spawn("--label", "w", w.Brief)
	f.Troupe("wait", "w").Exits(3).Prints("Plum or pear?", "machine: far", "notes.scratch", "kept in far:"+n.State("nodes"))
	rig.Contains(t, w.Last().LastResult(), "Add a check\nStart\nv1.0")
	rig.Lacks(t, w.Last().LastResult(), broker.Password(broker.Alice))
	rig.Equal(t, "it has the ignored instructions", w.Last().Has("A rule of my own."), true)

	f.Troupe("answer", "w", "Pear.").Exits(0)
	w.Next().Reply(scripted.Bash("echo two > two"))
	turn := w.Next()
	f.awaitRef("refs/troupe/sent", "two")
	f.Troupe("diff", "w").Exits(0).Prints("+one", "+two")
	f.Troupe("list").Prints("machine=far")
	f.Background("logs", "-f", "w").Out.Await("echo two > two")
	sending := f.Background("send", "w", "Also say quince.")
	for ; !turn.Has("Also say quince."); turn = w.Next() {
		turn.Reply(scripted.Bash("true"))
	}
	sending.Wait().Exits(0).Prints("sent")
	turn.Reply(scripted.Say("Done."))
	turn = w.Next()
	rig.Contains(t, turn.Since(), "test ! -e broken")
	turn.Reply(scripted.Bash("rm broken notes.scratch"))
	w.Next().Reply(scripted.Say("Mended."))
	f.Troupe("wait", "w").Exits(0).Prints("check passed on far")
	f.Troupe("land").Exits(0)
	rig.Equal(t, "the files", f.filesOn("main"), ".gitignore .troupe.yaml README.md one two")

	for _, request := range w.Requests() {
		rig.Equal(t, "the key", request.Key, n.Key)
	}
	rig.Equal(t, "files here with the node's key", len(f.FilesWith(n.Key)), 0)
	rig.Equal(t, "hosts here", len(f.Status().Hosts), 0)
	rig.Until(t, "the node to remove the worktree", func() bool {
		left, _ := filepath.Glob(n.State("nodes/far/worktrees/*/one"))
		return len(left) == 1 // the checks' tree
	})
	rig.Equal(t, "late work", f.Git("for-each-ref", "refs/troupe/late", "refs/troupe/sent"), "")

	// A kill ends its commands there, and commits its work here.
	held := holdFile(t)
	w = f.Actor(scripted.Bash("echo three > three; flock " + held.path + " sleep 600"))
	f.Spawn("--label", "k", w.Brief)
	held.awaitTaken()
	f.Troupe("kill", "k").Exits(0)
	rig.Equal(t, "its command runs", held.isTaken(), false)
	killed := f.Outcome("k")
	rig.Equal(t, "how it ended", killed.State(), run.Killed)
	rig.Equal(t, "its work", f.Git("show", killed.Kept+":three"), "three")

	f.Troupe("spawn", "--on", "fra", "Work.").Exits(1).Warns(`there is no machine "fra"`, "far")
	f.Troupe("spawn", "--on", "far", "--worktree=false", "Work.").Exits(1).Warns("another machine needs a worktree")
}

// lockFile tells whether a command that holds it is running, on whichever machine.
type lockFile struct {
	t    *testing.T
	path string
}

func holdFile(t *testing.T) lockFile {
	file, err := os.CreateTemp("/tmp", "troupe-held")
	rig.Must(t, err)
	rig.Must(t, file.Close())
	t.Cleanup(func() { _ = os.Remove(file.Name()) })
	return lockFile{t, file.Name()}
}

func (l lockFile) isTaken() bool {
	lock := flock.New(l.path)
	defer lock.Close()
	free, err := lock.TryLock()
	rig.Must(l.t, err)
	return !free
}

func (l lockFile) awaitTaken() { rig.Until(l.t, "the command to start", l.isTaken) }
func (l lockFile) awaitFree() {
	rig.Until(l.t, "the command to end", func() bool { return !l.isTaken() })
}
