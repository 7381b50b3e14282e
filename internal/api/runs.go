package api

import (
	"fmt"
	"strings"

	"troupe/internal/render"
	"troupe/internal/run"
)

// MaxText is the most bytes that a brief, an answer or a steer may have.
const MaxText = 4 << 20

// SpawnRequest asks for a run.
type SpawnRequest struct {
	RequestID string `json:"requestId"`
	Task      string `json:"task"`
	run.Options
	// Worktree, if nil, follows from the checks and from After.
	Worktree *bool `json:"worktree,omitempty"`
	// Hints choose the model if ModelSpec does not.
	Hints ModelHints `json:"hints,omitzero"`

	// At most one of these is set: a run to go on from, a session to go on in, or a run whose question Task answers.
	Resume        string `json:"resume,omitempty"`
	ResumeSession string `json:"resumeSession,omitempty"`
	Answers       string `json:"answers,omitempty"`
	// Accept, with Answers and no Task, merges work that is held.
	Accept bool `json:"accept,omitempty"`
}

// ModelHints are what a director's host says about models, in that host's names.
type ModelHints struct {
	// Role is the host's setting for workers as the user wrote it, and RoleModel the provider/model that the host makes of it.
	Role      string `json:"role,omitempty"`
	RoleModel string `json:"roleModel,omitempty"`
	// Session is the director's own provider/model, and Effort its effort.
	Session string `json:"session,omitempty"`
	Effort  string `json:"effort,omitempty"`
}

// Started is an admitted run.
type Started struct {
	run.Run
	// PID is that of the DSH process that took it.
	PID   int      `json:"pid"`
	Notes []string `json:"notes,omitempty"`
}

// Text says that the run was admitted, and what else the director should know.
func (s Started) Text() string {
	line := fmt.Sprintf("started %s (pid %d)", s.ID, s.PID)
	if s.State == run.Queued {
		line = "queued " + s.ID
	}
	if s.Label != "" {
		line += " " + render.Field("label", s.Label)
	}
	if s.ModelSpec != "" {
		line += " model=" + s.ModelSpec
	}
	return strings.Join(append([]string{line}, s.Notes...), "\nnote: ")
}

// AnswerLine says which run an answer began.
func (s Started) AnswerLine() string { return fmt.Sprintf("answered %s -> %s", s.Previous, s.ID) }

// SendRequest steers a run.
type SendRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run"`
	Text      string `json:"text"`
	// Interrupt stops the command that the text would wait for.
	Interrupt bool `json:"interrupt,omitempty"`
}

// Delivery is what has become of a steer.
type Delivery string

// What can become of a steer.
const (
	Sent    Delivery = "sent"    // it is in the worker's durable context
	Pending Delivery = "pending" // it is stored, and waits for the worker's next step
	Lost    Delivery = "lost"    // the run ended without reading it
)

// SendResult answers a send.
type SendResult struct {
	RunID    string   `json:"runId"`
	Delivery Delivery `json:"delivery"`
}

// Line says what became of the text.
func (r SendResult) Line() string {
	switch r.Delivery {
	case Sent:
		return "sent to " + r.RunID
	case Pending:
		return fmt.Sprintf("pending: %s will read it at its next step; do not send it again", r.RunID)
	default:
		return "NOT delivered: run ended before reading; message lost"
	}
}

// KillRequest stops one run, or with All every run of the project that is live or asking.
type KillRequest struct {
	Run string `json:"run,omitempty"`
	All bool   `json:"all,omitempty"`
}

// Killed is a run after a kill, and its state before.
type Killed struct {
	Run run.Run   `json:"run"`
	Was run.State `json:"was"`
}

// Ended reports whether the kill ended the run.
func (k Killed) Ended() bool { return k.Run.State == run.Killed && k.Was != run.Killed }

// Line says whether the run was killed.
func (k Killed) Line() string {
	switch {
	case k.Ended():
		return fmt.Sprintf("kill %s: killed (was %s)", k.Run.ID, k.Was)
	case k.Run.State == run.NeedInput:
		return fmt.Sprintf("kill %s: not killed (already answered; the worker went on as %s)", k.Run.ID, k.Run.Next)
	default:
		return fmt.Sprintf("kill %s: not killed (already ended: %s)", k.Run.ID, k.Run.State)
	}
}
