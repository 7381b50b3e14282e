package directors

import (
	"fmt"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestEachOutcomeIsInTheContextOnce(t *testing.T) {
	r := rig.Shared(t)
	o, d := startOMP(r), r.Actor()
	raced, late, slow, asker, between := r.Actor(), r.Actor(), r.Actor(), r.Actor(), r.Actor()
	o.prompt(d.Brief)
	turn := step(d, d.Next(), spawns("raced", raced, "late", late, "slow", slow, "asker", asker, "between", between))

	// It ends while the model writes its wait.
	raced.Next().Reply(scripted.Bash("true"))
	finish(r, raced, "raced", "result of raced")
	o.take(`"setStatus"`, "1 done")
	turn = step(d, turn, scripted.Tool("dsh_wait", object{"runId": "raced"}))
	rig.Contains(t, turn.LastResult(), "result of raced\nmodel: ")

	turn.Reply(scripted.Tool("dsh_wait", object{"runId": "slow", "waitMs": 600000}))
	o.take(`"type":"tool_execution_start"`, "600000")
	asker.Next().Reply(rig.Ask("question of asker"))
	turn = d.Next()
	rig.Contains(t, turn.LastResult(), "still running: ", "⟨asker⟩ asks: question of asker")

	// A busy director hears at its next step, and a wait does not say it again.
	finish(r, between, "between", "result of between")
	o.take(`"setStatus"`, "2 done")
	turn = step(d, turn, scripted.Tool("read", object{"path": "README.md"}))
	rig.Contains(t, turn.Since(), "⟨between⟩ finished: result of between")
	turn = step(d, turn, scripted.Tool("dsh_wait", object{"runId": "between"}))
	rig.Contains(t, turn.LastResult(), "its outcome is in its own ⟨between⟩ message")

	// It ends just as the turn does.
	finish(r, late, "late", "result of late")
	o.end(turn)
	turn = d.Next()
	rig.Contains(t, turn.Since(), "⟨late⟩ finished: result of late")

	var ten []any
	for i := range 10 {
		ten = append(ten, fmt.Sprint("w", i), r.Actor())
	}
	o.end(step(d, turn, spawns(ten...)))
	var turns []rig.Turn
	for i := range 10 {
		turns = append(turns, ten[2*i+1].(*rig.Actor).Next())
	}
	for i, working := range turns {
		working.Reply(scripted.Say(fmt.Sprintf("result of w%d.%s", i, strings.Repeat("é", 250_000*(i%2)))))
	}
	for turn = d.Next(); turn.Count("result of w") < 10; turn = d.Next() {
		o.end(turn)
	}
	o.end(turn)

	slow.Next().Reply(scripted.Fail(401, "result of slow"))
	turn = d.Next()
	rig.Contains(t, turn.Since(), "⟨slow⟩ failed: error [model_error]: ")
	for _, text := range []string{"result of raced", "result of late", "result of between", "question of asker"} {
		rig.Equal(t, text, turn.Count(text), 1)
	}
	for i := range 10 {
		rig.Equal(t, fmt.Sprint("outcomes of w", i), turn.Count(fmt.Sprintf("⟨w%d⟩ finished: result of w%[1]d.", i)), 1)
	}
}

func TestOutcomesOutlastEscCompactionAndASwitch(t *testing.T) {
	r := rig.Shared(t)
	o, d := startOMP(r), r.Actor()
	escaped, compacted, switched := r.Actor(), r.Actor(), r.Actor()
	o.begin(d, "escaped", escaped, "compacted", compacted, "switched", switched)

	o.prompt("wait for it")
	d.Next().Reply(scripted.Tool("dsh_wait", object{"runId": "switched", "waitMs": 600000}))
	o.take(`"type":"tool_execution_start"`, "600000")
	o.do("abort")
	finish(r, escaped, "escaped", "result of escaped")
	o.take(`"type":"message_end"`, "result of escaped")
	o.prompt("carry on " + d.Brief) // the brief routes the summary of this turn too
	turn := d.Next()
	rig.Contains(t, turn.Since(), "carry on")
	rig.Contains(t, turn.LastResult(), "wait cancelled for switched; run still active")
	rig.Equal(t, "outcomes after Esc", turn.Count("result of escaped"), 1)
	o.end(turn)

	compaction := o.send(object{"type": "compact"})
	turn = d.Next()
	finish(r, compacted, "compacted", "result of compacted")
	o.take(`"setStatus"`, "2 done")
	for ; len(turn.Tools) == 0; turn = d.Next() {
		turn.Reply(scripted.Say("A summary of " + d.Brief))
	}
	rig.Equal(t, "the compaction's error", o.response(compaction).Error, "")
	rig.Equal(t, "outcomes after compaction", turn.Count("result of compacted"), 1)
	live := rig.Decode[run.Envelope](r.Troupe("wait", "--json", "--timeout", "0", "switched").Exits(4)).RunID
	rig.Contains(t, turn.Messages[0].Text, live+" state=running label=switched")
	turn = step(d, turn, spawns("switched", r.Actor()))
	rig.Contains(t, turn.LastResult(), "error [label_in_use]", live)
	o.end(turn)

	first, other := o.do("get_state").Data.SessionFile, r.Actor()
	o.do("new_session")
	finish(r, switched, "switched", "result of switched")
	o.prompt(other.Brief)
	turn = step(other, other.Next(), scripted.Tool("dsh_wait", object{}))
	rig.Equal(t, "the other session's wait", turn.LastResult(), "no active runs")
	o.end(turn)
	o.do("switch_session", "sessionPath", first)
	turn = d.Next()
	rig.Equal(t, "outcomes after the switch", turn.Count("result of switched"), 1)
	rig.Equal(t, "earlier outcomes", turn.Count("result of compacted"), 1)
	rig.Equal(t, "outcomes in the other session", other.Last().Count("result of"), 0)
}

func TestACrashLeavesRunsGoingAndAQuitKillsThem(t *testing.T) {
	r := rig.Shared(t)
	o, d, bridged, missed, killed := startOMP(r), r.Actor(), r.Actor(), r.Actor(), r.Actor()
	o.slash("/dvibe on")
	o.begin(d, "bridged", bridged, "missed", missed, "killed", killed)
	session := o.do("get_state").Data.SessionFile
	killBridge(o)
	finish(r, bridged, "bridged", "result of bridged")
	turn := d.Next()
	rig.Contains(t, turn.Since(), "⟨bridged⟩ finished: ")
	o.end(turn)

	rig.Must(t, o.Process.Process.Kill())
	o.Wait()
	finish(r, missed, "missed", "result of missed")

	o = startOMP(r, "--resume", session)
	turn = d.Next()
	rig.Contains(t, turn.Since(), "⟨missed⟩ finished: result of missed")
	rig.Equal(t, "the tools after a restart", toolSet(turn.Tools), directorTools())
	o.end(turn)
	working := killed.Next()
	o.quit()
	rig.Receive(t, "the worker to stop", working.Abandoned)
	rig.Equal(t, "the code", r.Outcome("killed").Error.Code, run.KilledByRequest)

	o = startOMP(r, "--resume", session)
	turn = d.Next()
	rig.Contains(t, turn.Since(), "⟨killed⟩ killed")
	rig.Equal(t, "earlier outcomes", turn.Count("result of missed")+turn.Count("result of bridged"), 2)
	o.end(step(d, turn, scripted.Tool("dsh_spawn", object{"resumeFromRunId": "killed", "task": "go on"})))
	killed.Next().Reply(scripted.Say("result of killed"))
	rig.Contains(t, d.Next().Since(), "⟨killed⟩ finished: result of killed")
}

func TestALeaseHoldsThroughASwitchAndANewDaemonButNotACrash(t *testing.T) {
	r := rig.Own(t)
	o, d, w := startOMP(r), r.Actor(), r.Actor()
	o.begin(d, "w", w)
	w.Next()
	o.do("new_session")
	r.Troupe("daemon", "stop").Exits(0)
	// Only the parked session's connection can have brought the daemon and the run back.
	working := w.Next()

	r.Configure("lease: 50ms\n")
	gone := startMCP(r, "")
	gone.call("dsh_spawn", object{"task": r.Actor().Brief, "label": "clock"})
	gone.quit()
	rig.Equal(t, "the code", r.Outcome("clock").Error.Code, run.OwnerGone)
	r.Troupe("wait", "--timeout", "0", "w").Exits(4)

	rig.Must(t, o.Process.Process.Kill())
	rig.Receive(t, "the worker to stop", working.Abandoned)
	rig.Equal(t, "the code", r.Outcome("w").Error.Code, run.OwnerGone)

	// The next daemon ends a lease that began under this one.
	r.Configure("lease: 1h\n")
	gone = startMCP(r, "")
	gone.call("dsh_spawn", object{"task": r.Actor().Brief, "label": "left"})
	gone.quit()
	r.Troupe("daemon", "stop").Exits(0)
	r.Configure("lease: 1ms\n")
	for strings.Contains(r.Troupe("list").Stdout, "state=interrupted") {
		continue
	}
	rig.Equal(t, "the code", r.Outcome("left").Error.Code, run.OwnerGone)
}
