package run

import "testing"

func TestOnlyAPlainYesToAnOpenPlanApprovesIt(t *testing.T) {
	wanted, approved := LeadSpec{Plan: PlanWanted}, LeadSpec{Plan: PlanApproved}
	for name, tc := range map[string]struct {
		before, flags LeadSpec
		completed     bool
		answer        string
		want          Plan
	}{
		"no plan":                    {completed: true},
		"a first --plan":             {flags: wanted, want: PlanWanted},
		"yes":                        {before: wanted, answer: "\uFEFF Yes!\r\n", want: PlanApproved},
		"yes, with the flag again":   {before: wanted, flags: wanted, answer: "y", want: PlanApproved},
		"yes, but":                   {before: wanted, answer: "yes, but use SQLite", want: PlanWanted},
		"no":                         {before: wanted, answer: "no", want: PlanWanted},
		"no answer":                  {before: wanted, want: PlanWanted},
		"yes, with another decision": {before: wanted, flags: LeadSpec{Decide: "solo"}, answer: "yes", want: PlanWanted},
		"no, after an unread yes":    {before: approved, answer: "no, wait", want: PlanWanted},
		"a resume":                   {before: approved, want: PlanApproved},
		"a resume with --plan":       {before: approved, flags: wanted, want: PlanWanted},
		"a further task":             {before: approved, completed: true, want: PlanWanted},
	} {
		if got := tc.before.Next(tc.completed, tc.flags, tc.answer).Plan; got != tc.want {
			t.Errorf("after %s the plan is %q", name, got)
		}
	}
}
