package machines

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestARunThatIsCutOffGoesOnElsewhereAndWhatComesLateIsKeptAndNotMerged(t *testing.T) {
	f := newFleet(t, "workers: 1\n"+shortLease)
	n, link := f.join("far", 1)
	here := f.Actor()
	f.Spawn("--label", "here", "--worktree", here.Brief)
	occupying := here.Next()

	held := holdFile(t)
	w := f.Actor(scripted.Bash("echo early > early"))
	f.Spawn("--label", "w", "--worktree", w.Brief)
	turn := w.Next()
	rig.Equal(t, "the key of the machine with room", turn.Key, n.Key)
	f.awaitRef("refs/troupe/sent", "early")
	turn.Reply(scripted.Bash("echo late > late; flock " + held.path + " sleep 600"))
	held.awaitTaken()
	link.Cut()
	held.awaitFree()
	occupying.Reply(scripted.Say("Nothing to do."))

	turn = w.Next()
	rig.Equal(t, "the key of this machine", turn.Key, rig.Key)
	rig.Equal(t, "it has a hand-off", turn.Has("This work began in an earlier session"), true)
	rig.Equal(t, "warnings that files may be missing", turn.Count("may be missing"), 1)
	turn.Reply(scripted.Bash("cat early > again"))
	turn = w.Next()
	link.Heal()
	late := f.awaitRef("refs/troupe/late", "late")
	turn.Reply(scripted.Say("Done."))
	f.Troupe("wait", "w").Exits(0).Prints("it moved from far to local", "refs/troupe/late/")
	f.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", f.filesOn("main"), "README.md again early")
	rig.Equal(t, "what was kept", f.filesOn(late), "README.md early late")
}

func TestARunGoesOnInItsSessionAfterTheBrokerTheDaemonOrItsNodeRestarts(t *testing.T) {
	f := newFleet(t, "")
	n, _ := f.join("far", 1)
	w := f.Actor(scripted.Bash("echo plum$((6*7)) | tee one"))
	f.Spawn("--label", "w", "--on", "far", w.Brief)
	turn := w.Next()

	f.broker.Stop()
	f.broker.Wipe()
	turn.Reply(scripted.Bash("touch two"))
	f.broker.Start()
	w.Next()

	f.Troupe("daemon", "stop").Exits(0)
	waiting := f.Background("wait", "w", "--json")
	w.Next()

	n.Crash()
	n.Boot()
	turn = w.Next()
	rig.Equal(t, "the session has its first result", turn.Has("plum42"), true)
	rig.Equal(t, "it has a hand-off", turn.Has("earlier session"), false)
	rig.Equal(t, "it is warned that files may be missing", turn.Has("may be missing"), false)
	turn.Reply(scripted.Say("Done."))
	outcome := rig.Decode[run.Envelope](waiting.Wait().Exits(0))
	rig.Equal(t, "its machine", outcome.Machine, "far")
	rig.Contains(t, f.filesOn(outcome.Merge.Commit), "one")
}
