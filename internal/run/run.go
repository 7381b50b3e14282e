// Package run defines runs, their outcomes and the lines that describe them. It does no I/O.
package run

import (
	"cmp"
	"time"
)

// State is where a run is in its life.
type State string

// The states of a run.
const (
	Queued      State = "queued"
	Running     State = "running"
	Merging     State = "merging"
	Interrupted State = "interrupted"
	NeedInput   State = "need_input"
	Completed   State = "completed"
	Failed      State = "error"
	Killed      State = "killed"
)

// Ended reports whether a run in this state has its envelope.
func (s State) Ended() bool {
	return s == NeedInput || s == Completed || s == Failed || s == Killed
}

// Chore is work of troupe's own that may take as long as a check, and so has an outcome like any run.
type Chore string

// The chores.
const (
	Land Chore = "land"
	Drop Chore = "drop"
)

// Run is one brief or one answer, worked on in a session until it ends in an envelope.
type Run struct {
	ID       string `json:"runId"`
	State    State  `json:"state"`
	Label    string `json:"label"`
	Director string `json:"director"`
	Project  string `json:"project"`
	Dir      string `json:"dir"`

	// Worktree is the root of the worker's worktree, which holds Dir. It is empty for a worker in the user's own directory.
	Worktree string `json:"worktree,omitempty"`
	// After are the runs whose workers must complete before this one starts.
	After []string `json:"after,omitempty"`
	// Unlanded is the integration branch on which this run's work waits to be landed.
	Unlanded string `json:"unlanded,omitempty"`
	// Chore is set for a run that troupe carries out itself, with no session.
	Chore Chore `json:"chore,omitempty"`

	// Worker is the id of the first run on this session; Previous and Next link the chain.
	Worker   string `json:"worker"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`

	// Session is chosen when the run is accepted, but exists only once HasSession is set.
	Session    string `json:"sessionId"`
	HasSession bool   `json:"hasSession"`

	// ModelSpec is what was asked for, and empty for DSH's default. Model is what it resolved to.
	ModelSpec string `json:"modelSpec,omitempty"`
	Model     Model  `json:"model"`

	Timeout time.Duration `json:"-"`
	Usage   Usage         `json:"usage"`
	Created time.Time     `json:"started"`
	Ended   time.Time     `json:"ended,omitzero"`

	// Read is set once the director has seen the outcome.
	Read bool `json:"read"`

	// Fingerprint is a salted hash of the DSH and provider settings that the run started with.
	Fingerprint string `json:"-"`
}

// Asking reports whether the run ended in a question that is still open.
func (r Run) Asking() bool { return r.State == NeedInput && r.Next == "" }

// Unfinished reports whether the run is still going, or its worker waits for an answer.
func (r Run) Unfinished() bool { return !r.State.Ended() || r.Asking() }

// Settled reports whether the run has ended, and needs nothing more of its director.
func (r Run) Settled() bool { return !r.Unfinished() && r.Read && r.Unlanded == "" }

// Name is the run's label, or else the start of its id.
func (r Run) Name() string { return cmp.Or(r.Label, string(r.Chore), ShortID(r.ID)) }

// ShortID is enough of a run's id to name it.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Took is how long the run has lasted.
func (r Run) Took(now time.Time) time.Duration {
	if r.State.Ended() {
		now = r.Ended
	}
	return now.Sub(r.Created)
}
