package evidence

import (
	"fmt"
	"testing"

	"troupe/internal/run"
)

var (
	cheap  = run.Model{Provider: "p", Name: "cheap"}
	strong = run.Model{Provider: "p", Name: "strong"}
	dollar = run.Usage{Output: 1}.Costing(run.Dollar)
)

func step(state run.State, changes ...func(*Step)) Step {
	s := Step{Run: run.Run{State: state, Usage: dollar, Spec: run.Spec{Model: cheap}}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func failed(code run.Code, changes ...func(*Step)) Step {
	s := step(run.Failed, changes...)
	s.Envelope.Error = &run.Error{Code: code}
	return s
}

func merged(s *Step)   { s.Merged = true }
func dropped(s *Step)  { s.Dropped = true }
func repaired(s *Step) { s.Envelope.Repairs = 1 }
func held(s *Step)     { s.Run.Held, s.Envelope.Held = true, true }
func stronger(s *Step) { s.Run.Model = strong }
func unspent(s *Step)  { s.Run.Usage = run.Usage{} }

func tries(tries ...run.Try) func(*Step) { return func(s *Step) { s.Envelope.Tries = tries } }

func TestWhatBecameOfATask(t *testing.T) {
	done := step(run.Completed, merged)
	escalation := tries(run.Try{Role: "work", Model: cheap, Ending: "gave up"}, run.Try{Role: "work", Model: strong})
	review := tries(run.Try{Role: "tests", Model: strong}, run.Try{Role: "work", Model: cheap}, run.Try{Role: "review", Model: strong})
	for name, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"plain":                  {[]Step{done}, "firstTry p/cheap $1.00;"},
		"answered twice":         {[]Step{step(run.NeedInput), step(run.NeedInput), done}, "firstTry p/cheap $3.00;"},
		"retried after outage":   {[]Step{failed(run.ModelError), done}, "firstTry p/cheap $2.00;"},
		"repaired":               {[]Step{step(run.Completed, merged, repaired)}, "repaired p/cheap $1.00;"},
		"retried after red":      {[]Step{failed(run.CheckFailed), done}, "repaired p/cheap $2.00;"},
		"accepted":               {[]Step{step(run.NeedInput, held), step(run.Completed, merged, unspent)}, "repaired p/cheap $1.00;"},
		"escalated":              {[]Step{step(run.Completed, merged, repaired, escalation)}, "escalated p/cheap $1.00;"},
		"escalated by hand":      {[]Step{failed(run.GaveUp), step(run.Completed, merged, stronger)}, "escalated p/cheap $2.00;"},
		"first model never ran":  {[]Step{failed(run.ModelError, unspent), step(run.Completed, merged, stronger)}, "firstTry p/strong $1.00;"},
		"tested and reviewed":    {[]Step{step(run.Completed, merged, review)}, "firstTry p/cheap $1.00;"},
		"held":                   {[]Step{step(run.NeedInput, held)}, "held p/cheap $1.00;"},
		"dropped after merging":  {[]Step{step(run.Completed, dropped)}, "dropped p/cheap $1.00;"},
		"killed":                 {[]Step{step(run.Killed)}, "dropped p/cheap $1.00;"},
		"failed after a merge":   {[]Step{failed(run.Stuck, merged)}, "failed p/cheap $1.00;"},
		"nothing to merge":       {[]Step{step(run.Completed)}, "unchanged p/cheap $1.00;"},
		"resumed with a new job": {[]Step{done, failed(run.GaveUp, stronger)}, "firstTry p/cheap $1.00;failed p/strong $1.00;"},
		"asking":                 {[]Step{step(run.NeedInput)}, ""},
		"being retried":          {[]Step{failed(run.GaveUp), step(run.Running)}, ""},
		"never started":          {[]Step{failed(run.DependencyFailed, unspent)}, ""},
	} {
		var got []byte
		for _, task := range Tasks(c.steps) {
			got = fmt.Appendf(got, "%s %s %s;", task.Result, task.Model, task.Usage.Cost())
		}
		if string(got) != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAMergedChangePaysForTheTasksThatFailed(t *testing.T) {
	rows := Sum([]Task{
		{Project: "b", Model: "m", Result: FirstTry, Usage: dollar}, {Project: "b", Model: "m", Result: Failed, Usage: run.Usage{Output: 1}},
		{Project: "a", Model: "m", Result: FirstTry, Usage: dollar}, {Project: "a", Model: "m", Result: Escalated, Usage: dollar},
		{Project: "a", Model: "m", Result: Failed, Usage: dollar}, {Project: "a", Model: "n", Result: Held, Usage: dollar},
	})
	if len(rows) != 3 || rows[0].Merged() != 2 || rows[0].Failed != 1 || *rows[0].PerMerge != run.Dollars(1.5) {
		t.Fatalf("got %+v", rows)
	}
	if rows[1].Held != 1 || rows[1].PerMerge != nil || rows[2].PerMerge != nil {
		t.Errorf("a cost with no merge, or with an unknown part: %+v", rows[1:])
	}
}
