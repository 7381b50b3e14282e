package crew

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"troupe/internal/run"
)

// These lines are the same through every front door, and scripts and models rely on them.

// NoActiveRuns stands for an empty list.
const NoActiveRuns = "no active runs"

// Line says that the run was accepted.
func (s Started) Line() string {
	line := fmt.Sprintf("started %s (pid %d)", s.Run.ID, s.PID)
	if s.Run.State == run.Queued {
		line = "queued " + s.Run.ID
	}
	if s.Run.Label != "" {
		line += " " + run.Field("label", s.Run.Label)
	}
	if s.Run.ModelSpec != "" {
		line += " model=" + s.Run.ModelSpec
	}
	return line
}

// AnswerLine says which run an answer began.
func (s Started) AnswerLine() string {
	return fmt.Sprintf("answered %s -> %s", s.Run.Previous, s.Run.ID)
}

// Line says what became of the text.
func (r Receipt) Line() string {
	switch r.Delivery {
	case Sent:
		return "sent to " + r.Run.ID
	case Pending:
		return fmt.Sprintf("pending: %s will read it at its next step; do not send it again", r.Run.ID)
	default:
		return "NOT delivered: run ended before reading; message lost"
	}
}

// Line says whether the run was killed.
func (k Kill) Line() string {
	switch {
	case k.Killed():
		return fmt.Sprintf("kill %s: killed (was %s)", k.Run.ID, k.Was)
	case k.Run.State == run.NeedInput:
		return fmt.Sprintf("kill %s: not killed (already answered; the worker went on as %s)", k.Run.ID, k.Run.Next)
	default:
		return fmt.Sprintf("kill %s: not killed (already ended: %s)", k.Run.ID, k.Run.State)
	}
}

// Line is the run's line in a list.
func (l Listed) Line() string {
	label := "label=-"
	if l.Label != "" {
		label = run.Field("label", l.Label)
	}
	line := fmt.Sprintf("%s state=%s %s model=%s started=%s tokens=%d", l.ID, l.State, label,
		cmp.Or(l.ModelSpec, "default"), l.Created.Format(time.RFC3339), l.Usage.Input+l.Usage.Output)
	if l.Activity != "" {
		line += " " + run.Field("activity", l.Activity)
	}
	return line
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
