package store

import (
	"time"

	"troupe/internal/run"
)

// Progress is what a later attempt needs besides the phase, where the run's session cannot tell.
type Progress struct {
	// Prepared is set once the worker may start. Turn counts how often it has been sent back since.
	Prepared bool `json:"prepared"`
	Turn     int  `json:"turn"`
	// Opening follows the brief in the first turn, and is all that opens a later one.
	Opening string `json:"opening"`
	// Results is the part of the first opening that tells of the runs that it waited for.
	Results string `json:"results,omitempty"`
	// Answers has the final message of each turn that is over.
	Answers []string `json:"answers"`
	Repairs int      `json:"repairs"`
	// Failed is the failed setup or check that the worker was last sent back with.
	Failed *run.Fault `json:"red,omitempty"`
	// FirstFailure is the cause of the first such, and Warned is set once it has been sent back for its edits to the tests.
	FirstFailure string `json:"firstFailure,omitempty"`
	Warned       bool   `json:"warned,omitempty"`
	// FreshSessions counts how often the run has left its session for a fresh one.
	FreshSessions int `json:"freshSessions,omitempty"`
	// Moves are those of the try's fresh sessions that a change of machine caused.
	Moves int `json:"moves,omitempty"`
	// Ending is set once the worker has given up or is stuck. No later attempt lets it go on.
	Ending *run.Error `json:"ending,omitempty"`
	// Refusal is why its provider keeps the run in the queue, and RefusedSince when that began.
	Refusal      string    `json:"refusal,omitempty"`
	RefusedSince time.Time `json:"refusedSince,omitzero"`

	// Lineup takes the place of the spec's once that has changed. Tries is empty until there is a second.
	Lineup *run.Lineup `json:"lineup,omitempty"`
	Tries  []run.Try   `json:"tries,omitempty"`
	// TryTurn and TrySession are Turn and FreshSessions as the author's try began. EarlierRepairs are those of the tries before it.
	TryTurn        int `json:"tryTurn,omitempty"`
	TrySession     int `json:"trySession,omitempty"`
	EarlierRepairs int `json:"earlierRepairs,omitempty"`
	// Reset is the work that a clean try starts with, until its files are ready.
	Reset *run.Difference `json:"reset,omitempty"`
	// Review is the newest of the author's try.
	Review *Review `json:"review,omitempty"`

	// Notes and Denied are the outcome's so far.
	Notes  []string `json:"notes,omitempty"`
	Denied string   `json:"denied,omitempty"`
}

// Review is of the difference from Base to Head. One that is over, and has neither approval nor objections, gave no verdict.
type Review struct {
	Base       string `json:"base"`
	Head       string `json:"head"`
	Pending    bool   `json:"pending,omitempty"`
	Approved   bool   `json:"approved,omitempty"`
	Objections string `json:"objections,omitempty"`
	// Earlier are the objections to the version before.
	Earlier string `json:"earlier,omitempty"`
	// Worked is how much of its deadline the author had used.
	Worked time.Duration `json:"worked,omitempty"`
	// Heard is set once the author has been sent the objections, and Held while the director is asked.
	Heard bool `json:"heard,omitempty"`
	Held  bool `json:"held,omitempty"`
}

// Progress is what a run's last transition saved.
func (s *Store) Progress(id string) (Progress, error) {
	return first(all(s.readers, func(p *Progress) []any { return []any{asJSON{p}} }, `SELECT progress FROM texts WHERE run = ?`, id))
}
