package merging

import (
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const cheap, strong = "deepseek-official/deepseek-flash", "deepseek-official/deepseek-v4-pro"

var approve = scripted.Tool("approve", map[string]any{})

func objects(text string) scripted.Reply {
	return scripted.Tool("object", map[string]any{"objections": text})
}

// withTests gives a project a check that runs each script in tests/.
func withTests(r *rig.Rig, settings string) *rig.Rig {
	r.Write("check.sh", `for test in tests/*.sh; do sh "$test" || { echo "FAIL $test"; exit 1; }; done`)
	r.Write("tests/old.sh", "true\n")
	r.Write(".troupe.yaml", "check: sh check.sh\n"+settings)
	r.Commit("Add a check")
	return r
}

// story names each try's role and model.
func story(e run.Envelope) string {
	var tries []string
	for _, try := range e.Tries {
		tries = append(tries, string(try.Role)+":"+strings.TrimPrefix(strings.TrimPrefix(try.Model.Name, "deepseek-"), "v4-"))
	}
	return strings.Join(tries, " ")
}

func TestOneRunHasItsTestsFirstEscalatesAndIsReviewed(t *testing.T) {
	r := withTests(rig.Shared(t), "repairs: 1\n")
	w := r.Actor(
		scripted.Bash("echo 'grep -q right answer' > tests/new.sh"), scripted.Say("The test reads the file answer."),
		scripted.Bash("echo wrong > answer; echo x > junk"), scripted.GiveUp("too hard"),
		scripted.Bash("ls; echo half > notes"), scripted.GiveUp("still too hard"),
		scripted.Bash("ls; echo right > answer"), scripted.Say("MY-REASONING"),
		scripted.Bash("git log | grep -c MY-; echo x > answer; cat answer; touch $TMPDIR/troupe-review-$$ && rm $TMPDIR/troupe-review-$$ && echo ran"), objects("notes is left over"),
		scripted.Bash("rm notes"), scripted.Say("Removed it."),
		approve,
	)
	e := rig.Decode[run.Envelope](r.Troupe("run", "--json", "--label", "hard", "--tests-first", "--escalate", cheap, "--escalate", strong, "--review", strong, w.Brief).Exits(0))
	rig.Equal(t, "the tries", story(e), "tests:flash work:flash work:flash work:pro review:pro review:pro")
	rig.Equal(t, "what merged", e.Changed.String(), "answer, tests/new.sh")
	rig.Equal(t, "the first try's files", r.Git("show", e.Tries[1].Ref+":answer"), "wrong")
	rig.Contains(t, e.Text(), `the worker gave up: "too hard"; kept at refs/troupe/tries/hard-`, `objected: "notes is left over"`, ": approved", "the tests came first")
	var spent run.Usage
	for _, try := range e.Tries {
		spent = spent.Plus(try.Usage)
	}
	rig.Equal(t, "the tries' tokens", spent, e.Usage)

	requests := w.Requests()
	rig.Contains(t, requests[0].System, "Your part is only the tests")
	rig.Contains(t, requests[2].Since(), w.Brief, "tests/new.sh", "FAIL tests/new.sh")
	rig.Lacks(t, string(requests[5].Raw), "junk", "too hard")
	rig.Contains(t, requests[6].Since(), w.Brief, "You take over", "still too hard", "notes")
	rig.Contains(t, requests[7].LastResult(), "notes")
	rig.Equal(t, "the model that took over", requests[6].Model, "deepseek-v4-pro")
	rig.Contains(t, requests[9].LastResult(), "0\n", "right", "ran")
	rig.Lacks(t, string(requests[9].Raw), "MY-REASONING", "too hard")
	rig.Contains(t, requests[8].Since(), w.Brief, "+right")
	rig.Equal(t, "a reviewer can write", slices.Contains(requests[8].Tools, "write"), false)
	rig.Contains(t, string(requests[10].Raw), "MY-REASONING", "notes is left over")
}
