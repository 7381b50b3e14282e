package run

import "slices"

// Off, in place of a model to escalate to or to review with, sets the setting aside for one run.
const Off = "off"

// Lineup is who has a run's work, and who may get it next. The spec has it as the run begins, and the run's progress as it goes on.
type Lineup struct {
	// Models are the first and those to escalate to. It is empty if there are none of the latter. At is the one that has the work.
	Models []Model `json:"models,omitempty"`
	At     int     `json:"at,omitempty"`
	// Reviewer is zero if there is no review.
	Reviewer Model `json:"reviewer,omitzero"`
	// WritesTests is set until the tests that come first are proved. Tests are those, from then until they merge.
	WritesTests bool        `json:"writesTests,omitempty"`
	Tests       *Difference `json:"tests,omitempty"`
}

// Difference is the work from Base to Head.
type Difference struct {
	Base string `json:"base"`
	Head string `json:"head"`
}

// Role is that of the worker who has the work.
func (l Lineup) Role() Role {
	if l.WritesTests {
		return RoleTests
	}
	return RoleWork
}

// Reviews reports whether there is a reviewer.
func (l Lineup) Reviews() bool { return l.Reviewer != Model{} }

// CanEscalate reports whether a model is left to take over.
func (l Lineup) CanEscalate() bool { return l.At+1 < len(l.Models) }

// Repeats reports whether the model at i has had a try before it.
func (l Lineup) Repeats(i int) bool { return slices.Contains(l.Models[:i], l.Models[i]) }
