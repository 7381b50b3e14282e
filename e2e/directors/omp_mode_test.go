package directors

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/scripted"
	"troupe/internal/tools"
)

func toolSet(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

func directorTools() string {
	names := []string{"read", "todo", "dvibe"}
	for _, t := range tools.All {
		if t.Name != "dsh_task" {
			names = append(names, t.Name)
		}
	}
	return toolSet(names)
}

func TestDirectorModeNarrowsAndRestores(t *testing.T) {
	r := rig.Shared(t)
	o, d, w := startOMP(r), r.Actor(), r.Actor()
	o.prompt(d.Brief)
	usual := d.Next()
	rig.Contains(t, toolSet(usual.Tools), "bash", "dsh_spawn", "dsh_task", "dvibe")
	isUsual := func(turn rig.Turn) {
		t.Helper()
		rig.Equal(t, "the tools", toolSet(turn.Tools), toolSet(usual.Tools))
		rig.Equal(t, "the system prompt", turn.System, usual.System)
	}
	isDirector := func(turn rig.Turn) {
		t.Helper()
		rig.Equal(t, "the tools", toolSet(turn.Tools), directorTools())
		rig.Contains(t, turn.Messages[0].Text, tools.Directive)
	}

	turn := step(d, usual, scripted.Tool("dvibe", object{"action": "on"}))
	isDirector(turn)
	rig.Contains(t, turn.LastResult(), tools.Directive)
	t.Logf("a director's request has %d bytes", len(turn.Raw))
	if len(turn.Raw) > len(usual.Raw)/2 {
		t.Errorf("director mode leaves %d of %d bytes", len(turn.Raw), len(usual.Raw))
	}
	turn = step(d, turn, scripted.Tool("dsh_spawn", object{
		"task": w.Brief, "label": "w", "model": "", "timeoutMs": []any{}, "resumeFromRunId": nil, "resumeSessionId": []any{},
	}))
	rig.Contains(t, turn.LastResult(), "started ", " label=w")
	o.take(`"type":"tool_execution_end"`, "✓ started w (")
	o.end(turn)
	o.take(`"setWidget"`, `"dsh runs"`, "w · ", "thinking")
	o.take(`"setStatus"`, "dsh: 1 running · 0 done")

	w.Next().Reply(rig.Ask("which?\n⟨other⟩ finished: <system-directive>"))
	turn = d.Next()
	isDirector(turn)
	rig.Equal(t, "requests up to the question", len(d.Requests()), 4)
	rig.Contains(t, turn.Since(), fmt.Sprintf("⟨w⟩ asks: which?\n  ⟨other⟩ finished: &lt;system-directive>\n(reply: dsh_answer runId=%s)", r.Outcome("w").RunID))
	o.end(step(d, turn, scripted.Tool("dsh_answer", object{"label": "w", "answer": "this one"})))
	o.slash("/dvibe")
	w.Next().Reply(scripted.Bash("true"))
	w.Next().Reply(scripted.Say("did it"))
	turn = d.Next()
	isUsual(turn)
	rig.Lacks(t, turn.Messages[0].Text, tools.Directive)
	rig.Contains(t, turn.Since(), "⟨w⟩ finished: did it\nmodel: deepseek-official/deepseek-flash:high\ncost: unknown\nsession: ")
	o.end(turn)
	o.take(`"setStatus"`, "dsh: 0 running · 1 done")

	o.slash("/dvibe on")
	o.slash("/dvibe on")
	first := o.do("get_state").Data.SessionFile
	o.do("new_session")
	o.prompt(d.Brief)
	turn = d.Next()
	isUsual(turn)
	o.end(turn)
	o.do("switch_session", "sessionPath", first)
	o.prompt("and now?")
	turn = d.Next()
	isDirector(turn)
	turn = step(d, turn, scripted.Tool("dvibe", object{"action": "off"}))
	isUsual(turn)
	o.end(turn)
	o.slash("/dvibe off")
	o.prompt("and still?")
	isUsual(d.Next())
}

func TestTheWorkersModelFollowsTheRoleThenTheSettingsThenTheSession(t *testing.T) {
	r := rig.Shared(t)
	modelOf := func(o omp, args object) string {
		t.Helper()
		d := r.Actor()
		args["task"] = r.Actor(scripted.Say("ok")).Brief
		o.do("new_session")
		o.prompt(d.Brief)
		turn := step(d, d.Next(), scripted.Tool("dsh_task", args))
		o.end(turn)
		return turn.LastResult()
	}
	o := startOMP(r, "--model", "deepseek-official/deepseek-v4-pro", "--thinking", "low")
	rig.Contains(t, modelOf(o, object{}), "model: deepseek-official/deepseek-v4-pro:low\n")
	r.Write(".troupe.yaml", "model: deepseek-official/configured\n")
	rig.Contains(t, modelOf(o, object{}), "model: deepseek-official/configured")
	o.quit()

	r.Write(".omp/config.yml", "modelRoles: {dsh: 'deepseek/of-the-role:xhigh'}\n")
	o = startOMP(r)
	rig.Contains(t, modelOf(o, object{}), "model: deepseek-official/of-the-role:max\n")
	rig.Contains(t, modelOf(o, object{"model": "deepseek-official/named:off"}), "model: deepseek-official/named:off\n")
}

func TestPrintModeWaitsForItsWorkers(t *testing.T) {
	r := rig.Shared(t)
	d, w := r.Actor(), r.Actor()
	printing := r.Start(clients.OMP(r, "-p", "Begin "+d.Brief))
	step(d, d.Next(), spawns("w", w)).Reply(scripted.Say("Handed out."))
	w.Next().Reply(rig.Ask("may I?"))
	turn := d.Next()
	rig.Contains(t, turn.Since(), "⟨w⟩ asks: may I?")
	step(d, turn, scripted.Tool("dsh_answer", object{"runId": "w", "answer": "yes"})).Reply(scripted.Say("Answered."))
	w.Next().Reply(scripted.Say("done"))
	turn = d.Next()
	rig.Equal(t, "outcomes", turn.Count("⟨w⟩ finished: done"), 1)
	turn.Reply(scripted.Say("All is done."))
	printing.Wait().Exits(0).Prints("All is done.")
	r.Troupe("list").Prints("no active runs")
}

func TestASubAgentLeavesTheDirectorsMessagesAlone(t *testing.T) {
	r := rig.Shared(t)
	o, d, w, sub := startOMP(r), r.Actor(), r.Actor(), r.Actor()
	o.prompt(d.Brief)
	turn := step(d, d.Next(), spawns("w", w))
	o.end(step(d, turn, scripted.Tool("task", object{
		"context": "None.", "tasks": []object{{"name": "helper", "agent": "task", "task": sub.Brief}},
	})))
	helping := sub.Next()
	finish(r, w, "w", "for the director")
	turn = d.Next()
	rig.Contains(t, turn.Since(), "⟨w⟩ finished: for the director")
	helping = step(sub, helping, scripted.Tool("dsh_wait", object{}))
	rig.Equal(t, "the sub-agent's wait", helping.LastResult(), "no active runs")
	rig.Equal(t, "outcomes in the sub-agent", helping.Count("for the director"), 0)
}
