package dsh

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/run"
)

// EventKind says what happened in a session.
type EventKind string

// The kinds of event, with the fields that each sets.
const (
	EventRead    EventKind = "read"    // ID: a message is in the durable context
	EventAdmit   EventKind = "admit"   // Model, and Reply, for which a model request waits
	EventFailed  EventKind = "failed"  // Failure, and Reply, which takes a Verdict
	EventRequest EventKind = "request" // Model: a model request is being sent
	EventRetry   EventKind = "retry"   // Failure: a model request will be tried again
	EventUsage   EventKind = "usage"   // Model, Usage and Failure: an admitted request has ended
	EventText    EventKind = "text"    // Text, which may be empty: the model has replied
	EventCall    EventKind = "call"    // Tool, and its arguments in Text
	EventHold    EventKind = "hold"    // Reply, for which the first tool call waits
	EventResult  EventKind = "result"  // Text: a tool has returned
	EventTool    EventKind = "tool"    // Tool, its arguments in Text, and Reply, which takes a ToolResult
	EventDenied  EventKind = "denied"  // ExitCode, and Text: what a failed call printed, which may tell of a refused write
	EventIdle    EventKind = "idle"    // Reason and Failure: the turn is over and on disk
	EventLost    EventKind = "lost"    // Err: the host has gone
)

// Event is something that happened in a session.
type Event struct {
	Session  string    `json:"session"`
	Kind     EventKind `json:"kind"`
	ID       string    `json:"id"`
	Tool     string    `json:"tool"`
	Text     string    `json:"text"`
	Model    run.Model `json:"model"`
	Usage    run.Usage `json:"usage"`
	Reason   string    `json:"reason"`
	Failure  Failure   `json:"failure"`
	ExitCode int       `json:"exitCode"`
	// Child is set for a model request that a sub-agent of the session makes.
	Child bool `json:"child"`

	Err   error            `json:"-"`
	Reply func(any, error) `json:"-"`
}

// ToolResult is what one of troupe's tools returns to the model.
type ToolResult struct {
	Text    string `json:"text"`
	EndTurn bool   `json:"endTurn"`
}

// Failure is DSH's account of a model request that failed.
type Failure struct {
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	Status       int     `json:"status"`
	RetryAfterMs float64 `json:"providerRetryAfterMs"`
}

// The codes of failures that troupe retries by rules of its own.
const (
	RateLimited = "RATE_LIMIT"
	Stalled     = "TIMEOUT"
)

// RetryAfter is how long the provider asked to be left alone, or zero.
func (f Failure) RetryAfter() time.Duration {
	const year = 365 * 24 * float64(time.Hour)
	return time.Duration(min(f.RetryAfterMs*float64(time.Millisecond), year))
}

// Verdict is what to do about a failed model request.
type Verdict string

// The verdicts.
const (
	Retry        Verdict = "retry"
	GiveUp       Verdict = "give-up"
	AsConfigured Verdict = "" // DSH's retry policy decides
)

// TurnError is why an idle event's turn failed, or nil if it ran to its end.
func (e Event) TurnError() *run.Error {
	switch e.Reason {
	case "completed":
		return nil
	case "max-tokens":
		return run.Errorf(run.ModelError,
			"the answer was cut off at the model's token limit; resume the run and ask for the rest, or split the task")
	case "error":
		return e.Failure.explain()
	default:
		return run.Errorf(run.MalformedOutput, "DSH ended the turn as %q without an answer; resume the run", e.Reason)
	}
}

// Cause is the failure on one line.
func (f Failure) Cause() string {
	cause := strings.TrimSuffix(run.Excerpt(f.Message, 600), ".")
	if f.Status != 0 {
		return fmt.Sprintf("HTTP %d: %s", f.Status, cause)
	}
	return cause
}

func (f Failure) explain() *run.Error {
	what, remedy := "the model request failed", "resume the run to try again"
	switch f.Code {
	case "UNSAVED":
		return run.Errorf(run.Internal, "DSH could not save the session (%s); check the disk, then resume the run", f.Cause())
	case "MISSING_CREDENTIAL":
		what, remedy = "the provider has no API key", "set that variable, then resume the run"
	case "AUTH":
		what, remedy = "the provider refused the API key", "correct the key ("+keyVariable+" for DeepSeek), then resume the run"
	case "QUOTA", "HTTP_402":
		what, remedy = "the provider's quota or balance is used up", "top it up, then resume the run"
	case RateLimited:
		what, remedy = "the provider is limiting requests", "resume the run later"
		if wait := f.RetryAfter(); wait > 0 {
			remedy = fmt.Sprintf("it asks for a wait of %s, longer than the run may take; resume the run then", wait.Round(time.Second))
		}
	case Stalled:
		what = "the provider's stream kept going silent"
	case "SERVER":
		what, remedy = "the provider's server kept failing", "resume the run later"
	case "TRANSPORT":
		what, remedy = "the provider could not be reached", "check the network and the provider's URL, then resume the run"
	case "INVALID_REQUEST", "HTTP_404":
		what, remedy = "the provider rejected the request", "check the model's name with `troupe models`"
	case "EMPTY_RESPONSE":
		what = "the model's answer was empty"
	}
	return run.Errorf(run.ModelError, "%s (%s); %s", what, f.Cause(), remedy)
}
