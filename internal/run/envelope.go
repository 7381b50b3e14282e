package run

import (
	"fmt"
	"strings"

	"troupe/internal/render"
)

// EnvelopeVersion is the "v" of every envelope.
const EnvelopeVersion = 1

// Envelope is the one outcome of a run.
type Envelope struct {
	V         int    `json:"v"`
	RunID     string `json:"runId,omitempty"`
	SessionID string `json:"sessionId,omitempty"`
	Status    State  `json:"status"`
	Result    string `json:"result,omitempty"`
	Question  string `json:"question,omitempty"`
	// Held is set if the question is troupe's: the work passes only with its edits to the tests, or its reviewer has not approved.
	Held  bool   `json:"held,omitempty"`
	Error *Error `json:"error,omitempty"`
	// Denied tells of the last write that the sandbox refused the worker.
	Denied string `json:"denied,omitempty"`
	Model  Model  `json:"model,omitzero"`
	Usage  Usage  `json:"usage"`
	// Machine is where the worker last was, if not on the daemon's own.
	Machine string `json:"machine,omitempty"`
	// Tries is set if the run had more than one. Repairs counts how often work was sent back, in all of them.
	Tries   []Try `json:"tries,omitempty"`
	Repairs int   `json:"repairs,omitempty"`
	Work
}

// Failure is the envelope of a run that failed, or of a request that was refused.
func Failure(err *Error) Envelope {
	return Envelope{V: EnvelopeVersion, Status: Failed, Error: err}
}

// State is the state of a run that ended with this envelope.
func (e Envelope) State() State {
	if e.Error != nil && e.Error.Code == KilledByRequest {
		return Killed
	}
	return e.Status
}

// Body is the result, the question or the error line.
func (e Envelope) Body() string {
	switch {
	case e.Error != nil:
		return e.Error.Line()
	case e.Status == NeedInput:
		return e.Question
	default:
		return e.Result
	}
}

// Facts are the lines that follow the body.
func (e Envelope) Facts() []string {
	lines := e.lines()
	if e.Denied != "" {
		lines = append(lines, "denied: "+e.Denied)
	}
	for _, try := range e.Tries {
		lines = append(lines, try.Line())
	}
	if e.Machine != "" {
		lines = append(lines, "machine: "+e.Machine)
	}
	if e.Model != (Model{}) {
		lines = append(lines, fmt.Sprintf("model: %s", e.Model))
	}
	if e.Usage.Tokens() > 0 {
		lines = append(lines, "cost: "+e.Usage.Cost())
	}
	if e.SessionID != "" {
		lines = append(lines, "session: "+e.SessionID)
	}
	return lines
}

// Text is the whole outcome, safe to print.
func (e Envelope) Text() string {
	return render.Printable(strings.Join(append([]string{strings.TrimRight(e.Body(), "\n")}, e.Facts()...), "\n"))
}
