package api

import (
	"cmp"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// ListTextRequest asks for a list as it is printed, which is far less to send than its runs.
type ListTextRequest struct {
	ListRequest
	// Table asks for each run's Cells. Otherwise a row has only its Line.
	Table bool `json:"table,omitempty"`
}

// Cells are the run's short id, label, state, age, tokens and what it is doing.
func (l Listed) Cells(now time.Time) []string {
	kind := "(" + string(l.Kind) + ")"
	if l.Kind == run.KindWorker {
		kind = "-"
	}
	state := string(l.State)
	if l.Machine != "" && l.State == run.Running {
		state += " on " + l.Machine
	}
	return []string{run.ShortID(l.ID), cmp.Or(l.Label, kind), state, render.Span(now.Sub(l.Created)), l.Usage.Count(), l.Doing()}
}
