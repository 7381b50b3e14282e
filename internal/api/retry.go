package api

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/run"
)

// Retry starts failed runs again, all in one transaction.
const Retry Method[RetryRequest, Retried] = "retry"

// RetryRequest picks up where Run failed, or without one where each of the director's workers in the project did.
// The runs that failed because of those go with them.
type RetryRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run,omitempty"`
	// Since leaves out, without Run, the failures before it that have been read.
	Since time.Time `json:"since,omitzero"`
	// Options replace those of the runs that were asked for, where they are set. After must not be.
	run.Options
	// Worktree, if set, must be true of Run.
	Worktree *bool `json:"worktree,omitempty"`
}

// Retried has the new runs, each after those that it waits for, and why other failed runs were left.
type Retried struct {
	Started []Started `json:"started"`
	Left    []string  `json:"left,omitempty"`
}

// Text has a line for each.
func (r Retried) Text() string {
	how := map[run.Retry]string{
		run.RetryBrief: "starts on its brief", run.RetryGoOn: "goes on where it stopped", run.RetryCheck: "is checked again",
	}
	var lines []string
	for _, s := range r.Started {
		lines = append(lines, fmt.Sprintf("retried %s -> %s: %s %s", run.ShortID(s.Previous), s.ID, s.Name(), how[s.Retry]))
		for _, note := range s.Notes {
			lines = append(lines, "note: "+note)
		}
	}
	if len(lines) == 0 {
		lines = []string{"nothing to retry"}
	}
	for _, why := range r.Left {
		lines = append(lines, "not retried: "+why)
	}
	return strings.Join(lines, "\n")
}
