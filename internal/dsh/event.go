package dsh

import "troupe/internal/run"

// EventKind says what happened in a session.
type EventKind string

// The kinds of event, with the fields that each sets.
const (
	EventRead    EventKind = "read"    // ID: a message is in the durable context
	EventAdmit   EventKind = "admit"   // Model, and Reply, for which a model request waits
	EventFailed  EventKind = "failed"  // Failure, and Reply, which takes a Verdict
	EventRequest EventKind = "request" // Model: a model request is being sent
	EventRetry   EventKind = "retry"   // Failure: a model request will be tried again
	EventUsage   EventKind = "usage"   // Model, Usage, Failure, and Reason unless it compacts: an admitted request has ended
	EventText    EventKind = "text"    // Text, which may be empty: the model has replied
	EventCall    EventKind = "call"    // Tool, and its arguments in Text
	EventHold    EventKind = "hold"    // Tool, and Reply, for which a tool call waits
	EventResult  EventKind = "result"  // Text: a tool has returned
	EventTool    EventKind = "tool"    // Tool, its arguments in Text, and Reply, which takes a ToolResult
	EventDenied  EventKind = "denied"  // ExitCode, and in Text output that may tell of a refused write. Reply takes a line for the model.
	EventIdle    EventKind = "idle"    // Reason, Failure, and in Text why a plugin aborted it: the turn is over and on disk
	EventLost    EventKind = "lost"    // Err: the host has gone
	EventCutOff  EventKind = "cut-off" // Jobs: they were running when the session closed. A node adds this, and EventIdle's Jobs.

	EventStep      EventKind = "step"      // Reply, which takes a text to add, if any: the turn is about to take another step
	EventCompact   EventKind = "compact"   // IDs of the messages that stay, and Reply, which takes a text to follow the summary, or refuses
	EventCompacted EventKind = "compacted" // Text, if the compaction has failed
	EventAnswering EventKind = "answering" // the answer has begun, to a request that was admitted with Watch

	eventLimits EventKind = "limits" // Limits, and Reply, which takes a contextPlan. The session answers it.
)

// MaxTokens is the Reason of a response that was cut off at the token limit, and of its turn.
const MaxTokens = "max-tokens"

// Job is a command that is still running: one of DSH's jobs, which has an ID, or a process that a command left behind.
type Job struct {
	ID      string `json:"id"`
	PID     int    `json:"-"`
	Command string `json:"command"`
}

// Event is something that happened in a session.
type Event struct {
	Session  string    `json:"session"`
	Kind     EventKind `json:"kind"`
	ID       string    `json:"id"`
	IDs      []string  `json:"ids"`
	Tool     string    `json:"tool"`
	Text     string    `json:"text"`
	Model    run.Model `json:"model"`
	Usage    run.Usage `json:"usage"`
	Reason   string    `json:"reason"`
	Failure  Failure   `json:"failure"`
	Wire     Wire      `json:"wire"`
	ExitCode int       `json:"exitCode"`
	// Child is set for a model request that a sub-agent of the session makes.
	Child  bool        `json:"child"`
	Limits ModelLimits `json:"limits"`

	Jobs  []Job            `json:"-"`
	Err   error            `json:"-"`
	Reply func(any, error) `json:"-"`
}

// ToolResult is what one of troupe's tools returns to the model.
type ToolResult struct {
	Text    string `json:"text"`
	EndTurn bool   `json:"endTurn"`
}

// TurnError is why an idle event's turn failed, or nil if it ran to its end.
func (e Event) TurnError() *run.Error {
	if e.Reason == "aborted" && e.Text == "deepseek-account/signed-out" {
		// One refused request does this to all of the account's turns.
		return Failure{Code: "ACCOUNT_TOKEN_INVALID", Message: "DSH has signed out"}.explain()
	}
	switch e.Reason {
	case "completed":
		return nil
	case MaxTokens:
		return run.Errorf(run.ModelError,
			"the answer was cut off at the model's token limit; resume the run and ask for the rest, or split the task")
	case "error":
		return e.Failure.explain()
	default:
		return run.Errorf(run.MalformedOutput, "DSH ended the turn as %q without an answer; resume the run", e.Reason)
	}
}
