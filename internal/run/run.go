// Package run defines runs: their specs, phases and outcomes. It does no I/O.
package run

import (
	"cmp"
	"time"
)

// Run is one brief or one answer, worked on in a session until it ends in an envelope; or else a landing or a drop.
type Run struct {
	ID    string `json:"runId"`
	State State  `json:"state"`
	Phase Phase  `json:"phase"`
	// Attempt counts from 1. A restart of the daemon or the loss of a host begins the next.
	Attempt  int    `json:"attempt"`
	Director string `json:"director"`
	Spec

	// Unlanded is the integration branch on which this run's work waits to be landed.
	Unlanded string `json:"unlanded,omitempty"`

	// Held is set while its open question is troupe's: the work passes only with its edits to the tests, or its reviewer has not approved.
	Held bool `json:"held,omitempty"`

	// Worker is the id of the first run on this session; Previous and Next link the chain.
	Worker   string `json:"worker"`
	Previous string `json:"previous,omitempty"`
	Next     string `json:"next,omitempty"`

	// Session is chosen when the run is admitted, but exists only once HasSession is set.
	Session    string `json:"sessionId"`
	HasSession bool   `json:"hasSession"`

	// Machine has the worker's session. It is empty for the daemon's own.
	Machine string `json:"machine,omitempty"`

	Usage   Usage     `json:"usage"`
	Created time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	// Read is set once the director has seen the outcome.
	Read bool `json:"read"`

	// Fingerprint is a salted hash of the DSH and provider settings that the run started with.
	Fingerprint string `json:"-"`
}

// Here is the name of the daemon's own machine.
const Here = "local"

// MachineName is a machine as a user names it.
func MachineName(machine string) string { return cmp.Or(machine, Here) }

// Attempt names one attempt at a run. The store takes writes only from a run's current one.
type Attempt struct {
	Run    string
	Number int
}

// Current is the run's current attempt.
func (r Run) Current() Attempt { return Attempt{r.ID, r.Attempt} }

// Asking reports whether the run ended in a question that is still open.
func (r Run) Asking() bool { return r.State == NeedInput && r.Next == "" }

// Unfinished reports whether the run is still going, or its worker waits for an answer.
func (r Run) Unfinished() bool { return !r.State.Ended() || r.Asking() }

// Unread reports whether the run's outcome is in its director's outbox.
func (r Run) Unread() bool { return r.State.Ended() && !r.Read }

// Settled reports whether the run has ended, and needs nothing more of its director.
func (r Run) Settled() bool { return !r.Unfinished() && r.Read && r.Unlanded == "" }

// Name is the run's label, or else the start of a worker's id, or else its kind.
func (r Run) Name() string {
	if r.Kind == KindWorker {
		return cmp.Or(r.Label, ShortID(r.ID))
	}
	return cmp.Or(r.Label, string(r.Kind))
}

// ShortID is enough of a run's id to name it.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Took is how long the run has lasted.
func (r Run) Took(now time.Time) time.Duration {
	if r.State.Ended() {
		now = r.Ended
	}
	return now.Sub(r.Created)
}

// Receipt names one outcome. A run's id alone would not: a question that is killed has two.
type Receipt string

// Receipt names the outcome that the run has now.
func (r Run) Receipt() Receipt { return Receipt(r.ID + ":" + string(r.State)) }
