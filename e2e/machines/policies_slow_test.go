//go:build slow

package machines

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const strong = "deepseek-official/deepseek-v4-pro"

func TestEscalationAReviewConflictsAndBudgetsWorkOnANode(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	n, _ := f.join("far", 4)

	w := f.Actor(scripted.Bash("echo wrong > one"), scripted.GiveUp("too hard"),
		scripted.Bash("ls > seen; echo right > one"), scripted.Say("Done."),
		scripted.Bash("cat one; touch by-reviewer"), scripted.Tool("approve", map[string]any{}))
	outcome := rig.Decode[run.Envelope](f.Troupe("run", "--json", "--model", strong, "--escalate", strong, "--review", strong, w.Brief).Exits(0))
	rig.Equal(t, "the tries", len(outcome.Tries), 3)
	rig.Equal(t, "the second began clean", f.Git("show", outcome.Merge.Commit+":seen"), "README.md\nseen")
	rig.Equal(t, "the first is kept", f.Git("show", outcome.Tries[0].Ref+":one"), "wrong")
	rig.Equal(t, "the files", f.filesOn(outcome.Merge.Commit), "README.md one seen")

	a, b := f.Actor(scripted.Bash("echo a >> README.md")), f.Actor(scripted.Bash("echo b >> README.md"))
	f.Spawn("--label", "a", "--worktree", a.Brief)
	f.Spawn("--label", "b", "--worktree", b.Brief)
	first, second := a.Next(), b.Next()
	first.Reply(scripted.Say("Done."))
	f.Troupe("wait", "a").Exits(0)
	second.Reply(scripted.Say("Done."))
	b.Next().Reply(scripted.Bash("sed -i '/^[<=>]/d' README.md"))
	b.Next().Reply(scripted.Say("Resolved."))
	f.Troupe("wait", "b").Exits(0)
	f.Troupe("land").Exits(0)
	rig.Contains(t, f.Read("README.md"), "\na\n", "\nb\n")

	// A follow-up after the landing has its session, and may move with `on`.
	following := f.Background("run", "--resume", "b", "And more.")
	turn := b.Next()
	rig.Equal(t, "its session and key", turn.Has("Resolved.") && turn.Key == n.Key && !turn.Has("earlier session"), true)
	turn.Reply(scripted.Bash("touch there"))
	b.Next().Reply(rig.Ask("Shall I?"))
	following.Wait().Exits(3)
	following = f.Background("run", "--resume", "b", "--on", "local", "Go on here.")
	b.Next().Reply(scripted.Bash("mv there here"))
	turn = b.Next()
	rig.Equal(t, "its key here", turn.Key, rig.Key)
	turn.Reply(rig.Ask("And now?"))
	following.Wait().Exits(3).Prints("it moved from far to local")
	following = f.Background("run", "--resume", "b", "--on", "far", "Go back.")
	b.Next().Reply(scripted.Bash("mv here back"))
	b.Next().Reply(scripted.Say("Done."))
	following.Wait().Exits(0).Prints("changed: back\n", "it moved from local to far")
	rig.Equal(t, "late work", f.Git("for-each-ref", "refs/troupe/late"), "")

	f.Configure(fmt.Sprintf("cluster: %s\nworkers: 0\nbudget: {run: 1}\n", f.broker.URL))
	w = f.does("touch spent")
	f.Troupe("run", "--worktree", w.Brief).Exits(1).Prints("[budget_exceeded]", "changed: spent")
	rig.Equal(t, "its requests", len(w.Requests()), 1)
}

func TestCopyFilesGoOnlyToAllowedNodesAndAKeyToNone(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	n, _ := f.join("far", 1)
	const secret = "dummy-Zq8xT1vLm4Kp7Rw2Yc9N"
	f.Write(".gitignore", ".env\nbuilt\n")
	f.Write(".troupe.yaml", "copy: [.env]\nsetup: touch built\ncheck: test -e built && grep -q DB_PASSWORD .env\n")
	f.Commit("Settings")
	f.Write(".env", "DB_PASSWORD="+secret+"\n")
	machineOf := func(command string) string {
		return rig.Decode[run.Envelope](f.Troupe("run", "--json", f.does(command).Brief).Exits(0)).Machine
	}

	f.Troupe("spawn", "--on", "far", "Work.").Exits(1).Warns("machines.copy")
	rig.Equal(t, "its machine", machineOf("touch one"), "")
	rig.Equal(t, "the node's files with the secret", len(n.FilesWith(secret)), 0)

	f.Configure(fmt.Sprintf("cluster: %s\nworkers: 0\nmachines: {copy: [far]}\n", f.broker.URL))
	w := f.does("cat .env; touch two")
	f.Troupe("run", w.Brief).Exits(0).Prints("machine: far", "changed: two\n", "check passed on far")
	rig.Contains(t, w.Last().LastResult(), "DB_PASSWORD=")
	rig.Lacks(t, w.Last().LastResult(), secret)

	f.Write(".env", "DB_PASSWORD=changed\n")
	rig.Equal(t, "its machine", machineOf("grep -q changed .env && touch three"), "far")
	f.Write(".env", "DB_PASSWORD=x\nDEEPSEEK_API_KEY="+rig.Key+"\n")
	f.Troupe("spawn", "--on", "far", "Work.").Exits(1).Warns("holds your provider key")

	w = f.Actor(scripted.Say("Done."))
	f.Write(".env", "DB_PASSWORD=x\n")
	f.Troupe("run", w.Brief+" The key is "+rig.Key).Exits(0)
	rig.Lacks(t, string(w.Last().Raw), rig.Key)
}

func TestRepositoriesThatCommitsDoNotCarryStayHereAndShallowOnesTravel(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	f.join("far", 1)
	f.Write("second", "2\n")
	f.Commit("Second")
	shallow := f.In(f.Path("../shallow"))
	f.Git("clone", "-q", "--depth", "1", "file://"+f.Dir, shallow.Dir)
	shallow.Troupe("run", "--worktree", f.does("git log --format=%s > log").Brief).Exits(0).Prints("machine: far")
	shallow.Troupe("land").Exits(0)
	rig.Equal(t, "its history", shallow.Read("log"), "Second\n")

	f.Write(".gitattributes", "second filter=upper\n")
	f.Commit("A filter")
	f.Troupe("spawn", "--on", "far", "Work.").Exits(1).Warns("under another filter")
	rig.Equal(t, "its machine", rig.Decode[run.Envelope](f.Troupe("run", "--json", "--worktree", f.does("touch one").Brief).Exits(0)).Machine, "")
}

func TestWorkThatWasCommittedMergesWithoutItsNodeAndWorkThatWasNotIsLookedOver(t *testing.T) {
	f := newFleet(t, "workers: 0\n"+shortLease)
	n, _ := f.join("far", 2)
	f.Write("tests/one.sh", "test ! -e renamed\n")
	f.Write(".troupe.yaml", "check: sh tests/one.sh\n")
	f.Commit("A test")
	held := f.does("touch renamed; echo true > tests/one.sh", "true")
	f.Troupe("run", "--label", "held", held.Brief).Exits(3).Prints("The work is held")

	// The worker's word lets in a file that nothing sends home before the commit, which this filter holds up.
	stall, gate := holdFile(t), flock.New(holdFile(t).path)
	rig.Must(t, gate.Lock())
	defer gate.Close()
	w := f.Actor(scripted.Bash("mkdir node_modules; touch node_modules/needed plain"))
	f.Spawn("--label", "w", w.Brief)
	turn := w.Next()
	f.awaitRef("refs/troupe/sent", "plain")
	for _, mirror := range globbed(t, n.State("nodes/far/mirrors/*/*")) {
		n.In(mirror).Git("config", "filter.slow.clean", "flock "+stall.path+" flock "+gate.Path()+" cat")
		n.Write(mirror+"/.git/info/attributes", "needed filter=slow\n")
	}
	turn.Reply(scripted.Say("Done.\nconfirmed: node_modules/needed"))
	stall.awaitTaken()
	other, _ := f.join("other", 1)
	n.Crash()

	turn = w.Next()
	rig.Equal(t, "it is told, elsewhere", turn.Has("your last changes may be missing") && turn.Key == other.Key, true)
	turn.Reply(scripted.Bash("mkdir node_modules; touch node_modules/needed"))
	w.Next().Reply(scripted.Say("Done.\nconfirmed: node_modules/needed"))
	f.Troupe("wait", "w").Exits(0).Prints("changed: node_modules/needed, plain")

	before := len(held.Requests())
	f.Troupe("answer", "held", "--accept").Exits(0)
	f.Troupe("wait", "held").Exits(0).Prints("merged:")
	rig.Equal(t, "its requests", len(held.Requests()), before)
}

func TestANodeWithNoKeyOrARefusedOneDrainsNoQueueAndAnotherUsersGetsNothing(t *testing.T) {
	f := newFleet(t, "workers: 0\n"+shortLease)
	keyless := f.Node("keyless", f.broker.URL, login, 4)
	keyless.Rig = keyless.With("DEEPSEEK_API_KEY", "")
	refused, _ := f.join("refused", 1)
	bobs := f.Node("bobs", f.broker.URL, broker.Bob+":"+broker.Password(broker.Bob), 4).Boot()
	f.AwaitNodes(keyless.Boot())
	script := func(_ context.Context, r scripted.Request) scripted.Reply {
		if r.Key == refused.Key {
			return scripted.Fail(402, "Insufficient Balance")
		}
		return scripted.Say("Done.")
	}
	var ids []string
	for range 6 {
		ids = append(ids, f.Spawn("--worktree", f.Scripted(script).Brief))
	}
	f.Troupe("wait", ids[0]).Exits(1).Prints("[model_error]", "machine: refused")
	rig.Contains(t, f.Machine("refused", func(m api.Machine) bool { return m.Problem != "" }).Problem, "Insufficient Balance")
	rig.Contains(t, f.Machine("keyless", func(m api.Machine) bool { return m.Problem != "" }).Problem, "no API key")
	f.Troupe("list").Prints("waits for a machine; ")

	f.join("good", 2)
	for _, id := range ids[1:] {
		rig.Equal(t, "its machine", f.Outcome(id).Machine, "good")
	}
	f.Troupe("retry", ids[0]).Exits(0)
	f.Troupe("wait").Exits(0).Prints("machine: good")
	rig.Lacks(t, f.Troupe("machine", "list").Stdout, "bobs")
	_, err := os.Stat(bobs.State("nodes/bobs/mirrors"))
	rig.Equal(t, "the other user's node has no mirror", os.IsNotExist(err), true)
}

func globbed(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	rig.Must(t, err)
	return paths
}

func TestANodeOnWhichSetupFailsLeavesTheRunsToOthers(t *testing.T) {
	f := newFleet(t, "workers: 1\n")
	n, _ := f.join("broken", 1)
	f.Write(".troupe.yaml", "setup: '! "+onNode(n)+"'\n")
	f.Commit("A setup")
	here := f.Actor()
	f.Spawn("--worktree", here.Brief)
	occupying := here.Next()
	first, second := f.Spawn("--worktree", f.does("touch one").Brief), f.Spawn("--worktree", f.does("touch two").Brief)
	rig.Contains(t, f.Machine("broken", func(m api.Machine) bool { return m.Problem != "" }).Problem, "the setup")
	occupying.Reply(scripted.Say("Nothing to do."))
	f.Troupe("wait", first).Exits(0).Prints("it left broken", "changed: one")
	rig.Lacks(t, f.Troupe("wait", second).Exits(0).Stdout, "broken")
}

func TestWorkThatANodeCouldNotCommitOutlastsGC(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	f.join("far", 1)
	f.Write(".gitignore", "CLAUDE.local.md\n")
	f.Commit("Ignore")
	f.Write("CLAUDE.local.md", "The key is "+rig.Key+"\n")
	w := f.Actor(scripted.Bash("cat CLAUDE.local.md > one"))
	id := f.Spawn("--label", "w", "--worktree", w.Brief)
	turn := w.Next()
	f.awaitRef("refs/troupe/sent", "one")
	f.Git("branch", "-D", "troupe/workers/w-"+run.ShortID(id))
	turn.Reply(scripted.Say("Done."))
	f.Troupe("wait", "w").Exits(1).Prints("could not be committed")
	f.Troupe("gc").Exits(0).Prints("its last work is not committed, in far:")
	f.Troupe("retry", "w").Exits(0)
	w.Next().Reply(scripted.Say("Done."))
	merged := f.Outcome("w").Merge
	rig.Equal(t, "its work, made from masked instructions", f.Git("show", merged.Commit+":one"), "The key is "+dsh.Mask)
}

func TestWithNoWorkersHereARunLeavesANodeThatLacksItsToolsUnlessItIsToStayThere(t *testing.T) {
	f := newFleet(t, "workers: 0\n")
	bare, _ := f.join("bare", 1)
	f.join("good", 1)
	f.Write(".troupe.yaml", "setup: '! "+onNode(bare)+"'\n")
	f.Commit("A setup")
	w := f.Actor()
	f.Spawn("--on", "good", w.Brief)
	occupying := w.Next()
	id := f.Spawn("--worktree", f.does("troupe list 2> one").Brief)
	f.Machine("bare", func(m api.Machine) bool { return m.Problem != "" })
	occupying.Reply(scripted.Say("Nothing to do."))
	outcome := f.Outcome(id)
	rig.Equal(t, "its machine", outcome.Machine, "good")
	rig.Contains(t, f.Git("show", outcome.Merge.Commit+":one"), "workers cannot command troupe")

	f.Troupe("run", "--label", "w", "--on", "bare", f.does("touch two").Brief).Exits(1).Prints("give that machine what it lacks")
	f.Troupe("retry", "w", "--on", "good").Exits(0)
	f.Troupe("wait", "w").Exits(0).Prints("changed: two", "machine: good")

	f.broker.Stop()
	f.Machine("local", func(m api.Machine) bool { return strings.Contains(m.Problem, "the NATS server does not answer") })
}
