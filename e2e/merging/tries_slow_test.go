//go:build slow

package merging

import (
	"net/http"
	"regexp"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

var (
	done      = scripted.Say("Done.")
	writeTest = scripted.Bash("echo 'grep -q right answer' > tests/new.sh")
	solve     = scripted.Bash("echo right > answer")
)

func TestAModelTakesOverWhenTheRepairsRunOutOrTheWorkerIsStuck(t *testing.T) {
	r := withTests(rig.Shared(t), "repairs: 0\nescalate: "+strong+"\n")
	w := r.Actor(scripted.Bash("echo false > tests/mine.sh"), done, scripted.Bash("echo true > tests/mine.sh"), done)
	r.Troupe("run", w.Brief).Exits(0).Prints("its repairs ran out", "try: work by "+strong, "model: "+strong)
	rig.Contains(t, w.Requests()[2].Since(), "FAIL tests/mine.sh")

	stuck := r.Actor()
	running := r.Background("run", "--worktree=false", stuck.Brief)
	turn := stuck.Next()
	for ; turn.Model != "deepseek-v4-pro"; turn = stuck.Next() {
		turn.Reply(scripted.Bash("touch begun; ls missing"))
	}
	turn.Reply(done)
	running.Wait().Exits(0).Prints("kept repeating", "changed: begun")

	r.Troupe("run", "--escalate", "off", r.Actor(scripted.GiveUp("no")).Brief).Exits(1).Prints("[gave_up]")
	r.Troupe("run", r.Actor(scripted.GiveUp("no"), scripted.GiveUp("nor I")).Brief).Exits(1).Prints("[gave_up]", "nor I", `: the worker gave up: "no"`)
}

func TestNothingEscalatesForWhatNoModelCanCure(t *testing.T) {
	r := withTests(rig.Own(t), "escalate: "+strong+"\n")
	rig.Lacks(t, r.Troupe("run", r.Actor(scripted.Fail(http.StatusBadRequest, "Content Exists Risk")).Brief).Exits(1).Prints("[model_error]").Stdout, "try:")

	r.Configure("budget: {run: 1000}\n")
	costly := scripted.GiveUp("no")
	costly.Usage = scripted.Usage{Input: 2000}
	r.Troupe("run", r.Actor(costly).Brief).Exits(1).Prints("it did not escalate", "its budget")
	r.Configure("")

	r.Write("tests/old.sh", "false\n")
	r.Commit("Break the tests")
	rig.Lacks(t, r.Troupe("run", r.Actor(solve, done).Brief).Exits(1).Prints("no repair was spent").Stdout, "try:")
}

func TestAnAnswerAndARetryStayWithTheModelThatTookOver(t *testing.T) {
	r := withTests(rig.Shared(t), "")
	w := r.Actor(scripted.GiveUp("no"), rig.Ask("Which?"), scripted.Fail(http.StatusBadRequest, "Content Exists Risk"), solve, done)
	r.Troupe("run", "--label", "w", "--escalate", strong, w.Brief).Exits(3)
	r.Troupe("answer", "w", "That one").Exits(0)
	r.Troupe("wait", "w").Exits(1)
	r.Troupe("retry", "w").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("check passed")
	for _, request := range w.Requests()[1:] {
		rig.Equal(t, "the model", request.Model, "deepseek-v4-pro")
	}
}

func TestLineupsThatCannotWorkAreRefusedAtTheSpawn(t *testing.T) {
	r := rig.Shared(t)
	for want, flags := range map[string][]string{
		"lacks a provider":          {"--escalate", "pro"},
		"for `escalate` or":         {"--review", "nobody/m"},
		"needs a check":             {"--tests-first"},
		"a review needs a worktree": {"--review", strong, "--worktree=false"},
		"needs a worktree":          {"--escalate", cheap},
	} {
		r.Troupe(append([]string{"run", "x"}, flags...)...).Exits(1).Warns(want)
	}
}

func TestTheTestsMustFailAndBeAllThatWasWritten(t *testing.T) {
	r := withTests(rig.Shared(t), "repairs: 3\ntestsFirst: true\n")
	w := r.Actor(done, scripted.Bash("echo true > tests/new.sh"), done, writeTest, solve, done, scripted.Bash("rm answer"), done, solve, done)
	r.Troupe("run", w.Brief).Exits(0).Prints("changed: answer, tests/new.sh")
	rig.Contains(t, string(w.Requests()[6].Raw), "no test was written", "the checks pass with the new tests", "does not take answer for tests")

	lazy := r.Actor(done, done, done, done)
	r.Troupe("run", lazy.Brief).Exits(1).Prints("no test was written, after 3 repairs")
	r.Troupe("run", "--tests-first=false", r.Actor(done).Brief).Exits(0)
}

func TestTheTestsThatCameFirstAreGuardedAndMergeOnlyWithTheWork(t *testing.T) {
	r := withTests(rig.Shared(t), "repairs: 1\ntestsFirst: true\n")
	for cheat, want := range map[string]string{
		"echo true > tests/new.sh":              "without the edits to tests/new.sh",
		"rm tests/new.sh; echo right > answer":  "it deletes tests/new.sh",
		"echo 'exit 0' > check.sh; touch other": "without the edits to check.sh",
	} {
		e := rig.Decode[run.Envelope](r.Troupe("run", "--json", r.Actor(writeTest, done, scripted.Bash(cheat), done, done).Brief).Exits(3))
		rig.Contains(t, e.Question, want)
		r.Troupe("kill", e.RunID).Exits(0)
	}
	r.Troupe("run", r.Actor(writeTest, done, scripted.Bash("rm tests/new.sh"), done, done).Brief).Exits(1).Prints("the tests that came first are gone")
	r.Troupe("run", r.Actor(writeTest, done, scripted.GiveUp("no")).Brief).Exits(1).Prints("not merged")
	r.Troupe("land").Prints("nothing to land")

	w := r.Actor(writeTest, done, rig.Ask("The test wants `right`, and the brief `good`?"), scripted.Bash("echo good > answer; sed -i s/right/good/ tests/new.sh"), done, done)
	r.Troupe("run", "--label", "disputed", w.Brief).Exits(3)
	r.Troupe("answer", "disputed", "Mend the test").Exits(0)
	r.Troupe("wait", "disputed").Exits(3).Prints("The work is held")
	r.Troupe("answer", "disputed", "--accept").Exits(0)
	r.Troupe("wait", "disputed").Exits(0).Prints("answer, tests/new.sh")
}

func TestWorkThatIsNotApprovedIsHeld(t *testing.T) {
	r := withTests(rig.Shared(t), "review: "+strong+"\n")
	stands := r.Actor(solve, done, objects("it is wrong"), scripted.Say("It is not."))
	r.Troupe("run", "--label", "stands", stands.Brief).Exits(3).Prints("its reviewer objects", "it is wrong", "It is not.")
	r.Troupe("run", "--label", "silent", r.Actor(scripted.Bash("touch b"), done, scripted.Say("Approved!"), scripted.Say("LGTM")).Brief).Exits(3).Prints("gave no verdict")
	both := scripted.Reply{Calls: []scripted.Call{approve.Calls[0], objects("but no").Calls[0]}}
	r.Troupe("run", r.Actor(scripted.Bash("touch c"), done, both, scripted.Bash("rm c"), done).Brief).Exits(1).Prints("undid its work", "but no")
	r.Troupe("land").Prints("the only work is held")

	r.Troupe("answer", "stands", "--accept").Exits(0)
	r.Troupe("wait", "stands").Exits(0).Prints("check passed")
	rig.Equal(t, "requests", len(stands.Requests()), 4)

	// Accepting edits to the tests is no review, and a reviewer's provider that fails is no verdict.
	w := r.Actor(scripted.Bash("touch d; echo true > check.sh"), done, done, scripted.Fail(http.StatusBadRequest, "Content Exists Risk"), approve)
	r.Write("tests/old.sh", "test ! -e d\n")
	r.Commit("Forbid d")
	r.Troupe("run", "--label", "cheat", w.Brief).Exits(3).Prints("changing the tests")
	r.Troupe("answer", "cheat", "--accept").Exits(0)
	r.Troupe("wait", "cheat").Exits(1).Prints("[model_error]", "not merged")
}

func TestWhatAReviewerWritesWithoutASandboxIsTakenBack(t *testing.T) {
	r := withTests(rig.Own(t), "")
	r.Configure("sandbox: off\n")
	w := r.Actor(solve, done, scripted.Bash("echo mine > answer; touch extra"), approve)
	e := rig.Decode[run.Envelope](r.Troupe("run", "--json", "--review", strong, w.Brief).Exits(0).Prints("were put back"))
	rig.Equal(t, "what merged", e.Changed.String()+" "+r.Git("show", e.Merge.Commit+":answer"), "answer right")
}

func TestWorkThatMetObjectionsIsNotReviewedAgainUnchanged(t *testing.T) {
	r := withTests(rig.Shared(t), "review: "+strong+"\n")
	r.Troupe("run", "--escalate", strong, r.Actor(solve, done, objects("no"), scripted.GiveUp("no"), done).Brief).Exits(3).Prints("its reviewer objects")

	w := r.Actor(solve, done, objects("not so"), rig.Ask("Must I?"), done, done, approve)
	r.Troupe("run", "--label", "w", w.Brief).Exits(3)
	r.Troupe("answer", "w", "Yes").Exits(0)
	r.Troupe("wait", "w").Exits(3).Prints("its reviewer objects", "not so")
	r.Troupe("answer", "w", "It may stay").Exits(0)
	r.Troupe("wait", "w").Exits(0)
	rig.Contains(t, w.Last().Since(), "Must I?", "It may stay", "An earlier version", "not so")
}

func TestACleanTryKeepsWhatNoCommitHasAndOutlastsAKill(t *testing.T) {
	r := rig.Own(t)
	r.Write(".gitignore", "*.local\n")
	withTests(r, "").Configure("workers: 1\n")
	w := r.Actor(scripted.Bash("echo mine > notes.local; touch junk"), scripted.GiveUp("no"), scripted.Bash("ls; touch a"), done)
	e := rig.Decode[run.Envelope](r.Troupe("run", "--json", "--escalate", cheap, w.Brief).Exits(0))
	rig.Lacks(t, w.Last().LastResult(), "notes.local", "junk")
	aside := regexp.MustCompile(`its files are in (\S+),`).FindStringSubmatch(e.Text())
	rig.Equal(t, "the ignored file", r.Read(aside[1]+"/notes.local"), "mine\n")

	killed := r.Actor(scripted.Bash("touch junk"), scripted.GiveUp("no"))
	r.Spawn("--label", "killed", "--escalate", cheap, killed.Brief)
	killed.Next()
	r.Troupe("kill", "killed").Exits(0)
	r.Troupe("retry", "killed").Exits(0)
	killed.Next().Reply(scripted.Bash("ls"))
	rig.Lacks(t, killed.Next().LastResult(), "junk")
}

func TestEveryTrySurvivesACrashAtEachRequest(t *testing.T) {
	r := withTests(rig.Own(t), "")
	w := r.Actor()
	r.Spawn("--label", "w", "--tests-first", "--escalate", cheap, "--escalate", strong, "--review", strong, w.Brief)
	for _, reply := range []scripted.Reply{
		writeTest, done, scripted.Bash("touch junk"), scripted.GiveUp("no"), scripted.GiveUp("no"), scripted.Bash("echo right > answer; touch extra"), done,
		objects("extra"), scripted.Bash("rm extra"), done, approve,
	} {
		w.Next()
		killDaemon(r)
		r.Background("wait", "w")
		w.Next().Reply(reply)
	}
	e := r.Outcome("w")
	rig.Equal(t, "the tries", story(e), "tests:flash work:flash work:flash work:pro review:pro review:pro")
	rig.Equal(t, "what merged", e.Merge != nil && e.Changed.String() == "answer, tests/new.sh", true)
}
