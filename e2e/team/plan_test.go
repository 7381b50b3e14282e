package team

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

const notApproved = "has not approved a plan"

func propose(plan string) scripted.Reply { return scripted.Tool("propose_plan", args{"plan": plan}) }

func TestNoWorkerStartsBeforeThePlanIsApproved(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: echo '{{.Dir}}'\n")
	r.Commit("Add a check")
	l, worker := newLead(r), r.Actor(rig.Ask("Which colour?\n1\n2\n3\n4\nthe fifth line"), scripted.Say("Painted."))
	r.Troupe("team", "--decide", "both", "x").Exits(2).Warns("team or solo")
	p := r.Background("team", "--plan", "--decide", "team", "--check", "test -e README.md", l.Brief)
	l.receives()
	rig.Contains(t, l.does(together(l.small(), spawn("w", worker)), formed, notApproved).System, "`echo '{{.Dir}}'`", "`test -e README.md`")
	l.does(scripted.Tool("dsh_answer", args{"label": "lead", "answer": "yes"}), notApproved)
	l.completes(notApproved)
	l.current.reply <- together(propose("Paint it.\nThen dry it."), spawn("w", worker), scripted.Tool("ask_user", args{"question": "Is it Monday?"}))
	p.Wait().Exits(3).Prints("decision  team, by --decide", "plan      Paint it.\n          Then dry it.", "Answer yes to approve").Warns("the workers' own model")
	rig.Lacks(t, r.Troupe("wait", "lead").Exits(3).Prints("Then dry it.", "Answer yes to approve").Stdout, "Monday")

	p = r.Background("team", "--resume", "yes, but twice")
	l.receives("yes, but twice")
	l.does(spawn("w", worker), notApproved)
	l.current.reply <- propose("Paint it twice.")
	p.Wait().Exits(3).Prints("The plan is sent back", "plan      Paint it twice.")
	rig.Equal(t, "the worker's requests", len(worker.Requests()), 0)

	p = r.Background("team", "--resume", "Yes.")
	rig.Contains(t, l.receives("Yes.").System, "has approved your plan")
	l.does(spawn("w", worker), "started")
	l.until("⟨w⟩ asks")
	l.does(scripted.Tool("dsh_answer", args{"label": "w", "answer": "Blue."}), "answered")
	l.until("⟨w⟩ finished")
	l.finishes()
	p.Wait().Exits(0).Prints("The plan is approved", "brief     ⟨w⟩ "+worker.Brief, "the fifth line", "answer    ⟨w⟩ Blue.")
}
