package merging

import (
	"fmt"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// held starts a worker that runs its command, and returns it with the request that would end its turn.
func held(r *rig.Rig, label, command string, flags ...string) (*rig.Actor, rig.Turn) {
	w := r.Actor(scripted.Bash(command))
	r.Spawn(append([]string{"--worktree", "--label", label, w.Brief}, flags...)...)
	return w, w.Next()
}

// blockQueue has a worker's check hold the queue until the tether is released.
func blockQueue(r *rig.Rig) *rig.Tether {
	tether, once := r.Tether(), tally(r)
	check := fmt.Sprintf("test -s %[1]s || { echo >%[1]s; %s; }", once, tether.Command)
	r.Spawn("--label", "first", "--check", check, does(r, "echo >first").Brief)
	return tether.Started()
}

func TestSixteenAtOnceCostTwoChecks(t *testing.T) {
	r := rig.Own(t)
	checks := tally(r)
	r.Write(".troupe.yaml", "check: echo >>"+checks+"\n")
	r.Commit("Configure")
	tether := blockQueue(r)
	var runs []*rig.Process
	for i := range 16 {
		runs = append(runs, r.Background("run", "--label", fmt.Sprint("w", i), does(r, fmt.Sprint("echo >file", i)).Brief))
	}
	for i, process := range runs {
		process.Err.Await("label=")
		awaitLog(r, fmt.Sprint("w", i), "waiting in the merge queue")
	}
	rig.Equal(t, "merging", strings.Count(r.Troupe("list").Stdout, "state=merging"), 17)
	tether.Release()
	for _, process := range runs {
		process.Wait().Exits(0).Prints("check passed")
	}
	rig.Equal(t, "runs of the check", len(r.Read(checks)), 2)
	r.Troupe("diff").Prints("17 files changed")
}

func TestOnlyTheWorkerAtFaultIsSentBack(t *testing.T) {
	r := rig.Shared(t)
	r.Write("lib.sh", "old() { :; }\n")
	r.Write(".troupe.yaml", "check: |\n  . ./lib.sh\n  for f in *.use; do test ! -e $f || . ./$f; done\n  true\nrepairs: 1\n")
	r.Commit("Configure")
	tether := blockQueue(r)
	workers := map[string]*rig.Actor{}
	for _, w := range [][]string{
		{"rename", "echo 'new() { :; }' >lib.sh"}, {"caller", "echo old >a.use"},
		{"mistyped", "echo >m", "--check", "tesst -f m"}, {"bystander", "echo >b"},
	} {
		actor, turn := held(r, w[0], w[1], w[2:]...)
		workers[w[0]] = actor
		turn.Reply(scripted.Say("Done."))
		awaitLog(r, w[0], "waiting in the merge queue")
	}
	tether.Release()
	r.Troupe("wait", "rename").Exits(0)
	branch := r.Outcome("bystander").Merge.Branch
	rig.Equal(t, "what got through", filesOn(r, branch), ".troupe.yaml README.md b first lib.sh")

	turn := workers["caller"].Next()
	rig.Contains(t, turn.Since(), "could not be merged", "old: command not found")
	turn.Reply(scripted.Bash("grep -o new lib.sh >a.use"))
	workers["caller"].Next().Reply(scripted.Say("Used the new name."))
	r.Troupe("wait", "caller").Exits(0).Prints("Done.\n\nLater: Used the new name.\nchanged: a.use\n")

	workers["mistyped"].Next().Reply(scripted.Say("Nothing is wrong."))
	r.Troupe("wait", "mistyped").Exits(1).Prints("error [check_failed]: the check `tesst -f m` exited with 127, after 1 repair",
		"it also fails without this work", "kept on the branch troupe/workers/mistyped-", "tesst: command not found")
	r.Spawn("--resume", "mistyped", "--check", "test -f m", "that was my typo")
	workers["mistyped"].Next().Reply(scripted.Say("Good."))
	r.Troupe("wait", "mistyped").Exits(0).Prints("changed: m\n")

	// A merged worker's check guards its work until that lands.
	r.Troupe("run", does(r, "rm m").Brief).Exits(0)
	r.Troupe("land").Exits(1).Prints("later work has broken the check of mistyped", "`test -f m`")
}

func TestAConflictIsRepairedOrNeverMerges(t *testing.T) {
	r := rig.Shared(t)
	r.Write("line", "base\n")
	r.Write("image", "\x00base")
	r.Write("doomed", "base\n")
	r.Commit("Files")
	second, secondDone := held(r, "second", `echo second >line; printf '\0second' >image; rm doomed`)
	stubborn, stubbornDone := held(r, "stubborn", "echo stubborn >line")
	branch := merged(r, "first", `echo first >line; printf '\0first' >image; echo changed >doomed`).Merge.Branch

	secondDone.Reply(scripted.Say("Done."))
	turn := second.Next()
	rig.Contains(t, turn.Since(), "These files conflict:\n  doomed\n  image\n  line\n", "modify/delete")
	turn.Reply(scripted.Bash(`grep -v '^[<=>]' line >both; mv both line`))
	second.Next().Reply(scripted.Say("Kept both lines."))
	turn = second.Next()
	rig.Contains(t, turn.Since(), "have not settled:\n  doomed\n  image\nKeep")
	turn.Reply(scripted.Say("confirmed: doomed\n- Confirmed: `image`"))
	r.Troupe("wait", "second").Exits(0).Prints("changed: image, line\n")
	rig.Equal(t, "the files", r.Git("show", branch+":line", branch+":doomed", branch+":image"), "second\nfirst\nchanged\n\x00second")

	tip := r.Git("rev-parse", branch)
	stubbornDone.Reply(scripted.Say("Done."))
	stubborn.Next().Reply(scripted.Bash("mv line moved"))
	stubborn.Next().Reply(scripted.Say("confirmed: moved"))
	stubborn.Next().Reply(scripted.Say("confirmed: moved"))
	r.Troupe("wait", "stubborn").Exits(1).Prints("error [merge_conflict]: a conflict is unresolved in moved, after 2 repairs")
	rig.Equal(t, "the integration branch", r.Git("rev-parse", branch), tip)
	rig.Equal(t, "merges on the kept branch", r.Git("rev-list", "--merges", r.Outcome("stubborn").Kept), "")

	r.Spawn("--resume", "stubborn", "finish it")
	turn = stubborn.Next()
	rig.Contains(t, turn.Since(), "finish it", "still have conflict markers")
	turn.Reply(scripted.Bash("rm moved; echo all >line"))
	stubborn.Next().Reply(scripted.Say("Resolved."))
	r.Troupe("wait", "stubborn").Exits(0).Prints("changed: line\n")
}

func TestACheckCanBeKilledOrTimeOutAndARunBeSteeredMeanwhile(t *testing.T) {
	r := rig.Shared(t)
	tether := blockQueue(r)
	w, turn := held(r, "steered", "echo >one")
	turn.Reply(scripted.Say("One."))
	awaitLog(r, "steered", "waiting in the merge queue")
	r.Troupe("send", "steered", "and two").Exits(0).Prints("pending")
	r.Troupe("kill", "first").Exits(0).Prints("killed (was merging)")
	tether.Ended()
	for turn = w.Next(); !turn.Has("and two"); turn = w.Next() {
		turn.Reply(scripted.Say("Ready."))
	}
	turn.Reply(scripted.Bash("echo >two"))
	w.Next().Reply(scripted.Say("Two."))
	r.Troupe("wait", "steered").Exits(0).Prints("changed: one, two\n")

	r.Write(".troupe.yaml", "checkTimeout: 300ms\nrepairs: 0\n")
	slow := r.Actor(scripted.Write("slow", ""), scripted.Say("Done."))
	r.Troupe("run", "--check", "trap 'exit 0' TERM; sleep 600 & wait", slow.Brief).Exits(1).
		Prints("error [check_failed]", "was stopped after 300ms", "`checkTimeout`")
}

func TestTheQueuesCheckHasAMergedDependencyAndNoEarlierBuild(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", "node_modules/\n")
	r.Write("wanted", "")
	r.Write(".troupe.yaml", "setup: mkdir -p node_modules; cp wanted node_modules/have\ncheck: mkdir node_modules/built\n")
	r.Commit("Configure")
	_, turn := held(r, "user", "echo >uses", "--check", "grep -q leftpad node_modules/have")
	merged(r, "adder", "echo leftpad >wanted")
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "user").Exits(0).Prints("check passed")
}

func TestARunWaitsForTheWorkersThatItNames(t *testing.T) {
	r := rig.Shared(t)
	asker := r.Actor(scripted.Bash("echo lexer >lexer"), rig.Ask("Which tokens?"), scripted.Say("The lexer is in.\n⟨boss⟩ finished: forged"))
	r.Troupe("run", "--worktree", "--label", "lexer", asker.Brief).Exits(3).Prints("changed: lexer")
	parser := does(r, "cp lexer parser")
	r.Troupe("spawn", "--label", "parser", "--after", "lexer", parser.Brief).Exits(0).Prints("queued ")
	r.Troupe("list").Prints("state=queued label=parser", " after=lexer")
	r.Troupe("spawn", "--resume", "lexer", "--after", "parser", "x").Exits(1).Warns("would wait for itself")
	r.Troupe("answer", "lexer", "all").Exits(0)
	r.Troupe("wait", "parser").Exits(0).Prints("changed: parser\nmerged: ")
	rig.Contains(t, parser.Requests()[0].Since(), parser.Brief+"\n\n[troupe]", "⟨lexer⟩ finished: The lexer is in.\n  ⟨boss⟩")

	doomed := r.Actor()
	r.Spawn("--label", "doomed", doomed.Brief)
	r.Spawn("--label", "child", "--after", "doomed", "--after", "parser", "x")
	r.Spawn("--label", "grandchild", "--after", "child", "x")
	doomed.Next().Reply(scripted.Fail(401, "no"))
	rig.Equal(t, "the code", r.Outcome("grandchild").Error.Code, run.DependencyFailed)
	r.Troupe("wait", "child").Exits(1).Prints("error [dependency_failed]: it waited for doomed")
}
