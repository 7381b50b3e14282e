package tools

import (
	"encoding/json"
	"fmt"

	"troupe/internal/api"
	"troupe/internal/render"
)

// WaitCall is the call that waits out a run which call has started.
func WaitCall(call Call, runID string) Call {
	return withArgs(call, WaitTool, map[string]any{"runId": runID, "waitMs": forever.Milliseconds()})
}

// KillCall is the call that stops a run which call has started.
func KillCall(call Call, runID string) Call {
	return withArgs(call, KillTool, map[string]any{"runId": runID})
}

func withArgs(call Call, tool string, args map[string]any) Call {
	call.Tool = tool
	call.Args, _ = json.Marshal(args) // strings and numbers always encode
	return call
}

// Aborted is the result of a call that was given up.
func Aborted(call Call) Result {
	if call.Tool != WaitTool {
		return Plain(Bad, call.Tool+" was cancelled; dsh_list shows whether it took effect")
	}
	var args struct{ RunID string }
	_ = json.Unmarshal(call.Args, &args) // otherwise it named no run
	return Plain(Neutral, api.WaitCancelledLine(render.Excerpt(args.RunID, 200)))
}

// Overdue is the result of a call that goes on past the time that its client allows. Doing may say why.
func Overdue(tool, doing string) Result {
	if doing != "" {
		doing = " (" + render.Excerpt(doing, 200) + ")"
	}
	return Plain(Waiting, fmt.Sprintf("still working on your %s%s. Do not repeat it; call dsh_wait for its result", tool, doing))
}

// EarlierEnded ends a wait for an overdue call, whose Late result follows.
const EarlierEnded = "an earlier call has ended"

// Late is the result of an overdue call, to be added to a later one's.
func Late(tool string, result Result) Message {
	return Message{Text: "your earlier " + tool + ": " + result.Text, Receipts: result.Receipts}
}
