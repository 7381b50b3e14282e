package run

import (
	"slices"
	"time"
)

// Kind says what carries a run out.
type Kind string

// The kinds of run.
const (
	KindWorker Kind = "worker"
	KindLead   Kind = "lead"
	KindLand   Kind = "land"
	KindDrop   Kind = "drop"
)

// HasModel reports whether a model works on such a run, in a session. troupe carries out the others itself.
func (k Kind) HasModel() bool { return k == KindWorker || k == KindLead }

// Options are what a director chooses for a run. A spawn request and a Spec both embed them, and an answer inherits them.
type Options struct {
	Label string `json:"label"`
	// ModelSpec is empty for DSH's default.
	ModelSpec string        `json:"modelSpec,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
	// Check is the run's own. TeamCheck is the user's for all the work of a team, which no model can set.
	Check     string `json:"check,omitempty"`
	TeamCheck string `json:"teamCheck,omitempty"`
	// EditTests lets the work pass thanks to its own edits to the tests.
	EditTests bool `json:"editTests,omitempty"`
	// Branch is the branch that the work lands on, if not the one that is checked out.
	Branch string `json:"branch,omitempty"`
	// Uncommitted starts the worktree from the user's files as they are, and lands the work in them.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Message is that of the work's commit.
	Message string `json:"message,omitempty"`
	// Escalate has the models that take over in turn, and Review the one that must approve. Empty follows the settings, and Off does not.
	Escalate []string `json:"escalate,omitempty"`
	Review   string   `json:"review,omitempty"`
	// TestsFirst has another worker write the tests. Nil follows the settings.
	TestsFirst *bool `json:"testsFirst,omitempty"`
	// On is the only machine that the run may work on.
	On string `json:"on,omitempty"`
	// After are the runs whose workers must complete first: any names in a request, and ids in a Spec.
	After []string `json:"after,omitempty"`
}

// Spec is all that is fixed when a run is admitted, so that nothing a worker writes can change it. It is stored whole.
type Spec struct {
	Kind Kind `json:"kind"`
	Options
	// Project is the user's checkout, or else the directory that the run was spawned from.
	Project string `json:"project"`
	// Dir is where the worker works. Worktree is the root of the worktree that holds Dir, if any.
	Dir      string `json:"dir"`
	Worktree string `json:"worktree,omitempty"`
	// Model is what ModelSpec resolved to, or the model that has taken over from it.
	Model  Model  `json:"model"`
	Lineup Lineup `json:"lineup,omitzero"`

	// DefaultModel is set if ModelSpec is that of the settings, so that a retry follows them.
	DefaultModel bool `json:"defaultModel,omitempty"`
	// Retry is set for a run that picks up where the one before it failed.
	Retry Retry `json:"retry,omitempty"`

	// Lead is set for a KindLead.
	Lead LeadSpec `json:"lead,omitzero"`

	// Merge is set for a worker with a worktree.
	Merge *MergeSpec `json:"merge,omitempty"`
	// Accepts is set for a run that merges the held work of the one before it, and needs no model for that.
	Accepts bool `json:"accepts,omitempty"`
	// Landings are those of a KindLand. Drop is the run whose work a KindDrop takes out.
	Landings []Landing `json:"landings,omitempty"`
	Drop     string    `json:"drop,omitempty"`
}

// Retry says where a run picks up.
type Retry string

// Where a retry picks up.
const (
	RetryBrief Retry = "brief" // the worker never read its brief
	RetryGoOn  Retry = "go-on" // it had not finished
	RetryCheck Retry = "check" // it had, and its work did not merge
)

// Resubmits reports whether the run begins at merging, with the work of the one before it.
func (s Spec) Resubmits() bool { return s.Accepts || s.Retry == RetryCheck }

// MergeSpec says where a worker's work goes, and what it must pass on the way.
type MergeSpec struct {
	Rules
	// Integration is the integration branch's id, and Onto the user's branch under it.
	Integration string `json:"integration"`
	Onto        string `json:"onto"`
	// Named is set if a director asked for Onto, which then need not be checked out.
	Named bool `json:"named,omitempty"`
	// Start is where Onto is to be made as the run is admitted, and From the branch that was checked out at that commit.
	Start string `json:"-"`
	From  string `json:"from,omitempty"`
	// Prefix starts the names of troupe's branches.
	Prefix string `json:"prefix"`
	// Subdir is where the worker works and its own checks run, from the repository's root.
	Subdir  string `json:"subdir,omitempty"`
	Repairs int    `json:"repairs"`
}

// Rules are a project's settings for making a worktree ready and checking it.
type Rules struct {
	Setup string   `json:"setup,omitempty"`
	Copy  []string `json:"copy,omitempty"`
	Check string   `json:"check,omitempty"`
	// Guard has globs of files to guard besides the tests. With EditTests none is.
	Guard     []string `json:"guard,omitempty"`
	EditTests bool     `json:"editTests,omitempty"`
	// Hooks makes the user's commit hooks part of the check.
	Hooks bool `json:"hooks,omitempty"`
	// Limit bounds the setup, and each check.
	Limit time.Duration `json:"limit"`
}

// Check is a shell command, and its directory from the repository's root.
type Check struct {
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
}

// Landing asks for an integration branch to be brought onto the user's.
type Landing struct {
	Integration string `json:"integration"`
	Squash      bool   `json:"squash,omitempty"`
	// Only is a worker. Work that it did not wait for stays.
	Only string `json:"only,omitempty"`
	// Retire is a worker whose own checks no longer apply.
	Retire string `json:"retire,omitempty"`
}

// Checks are what the run's work must pass to merge: the project's check, the team's and its own.
func (s Spec) Checks() []Check {
	if s.Merge == nil {
		return nil
	}
	return UniqueChecks(append([]Check{{Command: s.Merge.Check}}, s.OwnChecks()...))
}

// OwnChecks are those that were named for this run or its team, so that passing them is its task.
func (s Spec) OwnChecks() []Check {
	return UniqueChecks([]Check{{s.TeamCheck, s.Merge.Subdir}, {s.Check, s.Merge.Subdir}})
}

// UniqueChecks leaves out repeats, and checks with no command.
func UniqueChecks(checks []Check) (unique []Check) {
	for _, check := range checks {
		if check.Command != "" && !slices.Contains(unique, check) {
			unique = append(unique, check)
		}
	}
	return unique
}
