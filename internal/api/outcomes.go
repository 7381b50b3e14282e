package api

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/run"
)

// NoActiveRuns stands for an empty list, or a wait with nothing to wait for.
const NoActiveRuns = "no active runs"

// Outcome is an ended run and its envelope. It stays unread until its receipt is acknowledged.
type Outcome struct {
	Run      run.Run      `json:"run"`
	Envelope run.Envelope `json:"envelope"`
}

// WaitRequest waits for a run's outcome, or without Run for the director's next.
type WaitRequest struct {
	Run string `json:"run,omitempty"`
	// Until ends the wait, unless it is zero. It is a time, so that a repeat on the next daemon does not start afresh.
	Until time.Time `json:"until,omitzero"`
	// InTransit are the outcomes that reach the director by another way.
	InTransit []run.Receipt `json:"inTransit,omitempty"`
	// SkipInTransit keeps those from ending a wait for the next outcome.
	SkipInTransit bool `json:"skipInTransit,omitempty"`
	// A question that keeps Run from starting ends the wait if OnBlocked is set, and any unread one if OnQuestion is.
	OnBlocked  bool `json:"onBlocked,omitempty"`
	OnQuestion bool `json:"onQuestion,omitempty"`
}

// Waited is an outcome, or else the runs that are still going. With neither, there is nothing to wait for.
type Waited struct {
	Outcome *Outcome `json:"outcome,omitempty"`
	// InTransit is set if Outcome is one of those that the request named so.
	InTransit bool      `json:"inTransit,omitempty"`
	Going     []run.Run `json:"going,omitempty"`
	// Questions are those of other runs that ended the wait.
	Questions []Outcome `json:"questions,omitempty"`
	// Output is the end of the first going run's transcript, if the time ran out.
	Output []run.Entry `json:"output,omitempty"`
}

// GoingLine says that a wait found no outcome.
func (w Waited) GoingLine() string {
	if len(w.Going) == 0 {
		return NoActiveRuns
	}
	var ids []string
	for _, r := range w.Going {
		ids = append(ids, r.ID)
	}
	return "still running: " + strings.Join(ids, ", ")
}

// WaitCancelledLine says that a wait was given up. The name is empty for a wait for the next outcome.
func WaitCancelledLine(name string) string {
	if name == "" {
		return "wait cancelled; runs still active"
	}
	return fmt.Sprintf("wait cancelled for %s; run still active", name)
}
