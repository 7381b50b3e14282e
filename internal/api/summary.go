package api

import (
	"time"

	"troupe/internal/run"
)

// The requests for a summary. Neither marks an outcome as read.
const (
	Summarize Method[time.Time, Report]         = "summarize" // every project, with what has ended since then
	WaitAll   Method[WaitAllRequest, WaitedAll] = "waitAll"
)

// Summary sorts workers by what has become of their newest runs. Each list is oldest first.
type Summary struct {
	// NeedsYou are questions, held work, interrupted runs, and runs that a provider keeps from going on.
	NeedsYou []Item `json:"needsYou"`
	Failed   []Item `json:"failed"`
	Killed   []Item `json:"killed"`
	// Going are the other live runs.
	Going  []Item `json:"going"`
	ToLand []Item `json:"toLand"`
	Landed []Item `json:"landed"`
	// Done have completed with nothing to land.
	Done []Item `json:"done"`
	// Notes are what the outcomes of completed runs say besides.
	Notes []Item `json:"notes"`
}

// Item is a run in a summary.
type Item struct {
	RunID   string `json:"runId"`
	Name    string `json:"name"`
	Project string `json:"project"`
	// Text is one line, such as the start of its question or its error.
	Text string   `json:"text,omitempty"`
	Code run.Code `json:"code,omitempty"`
	// Command goes on with it, from the caller's directory. Together does so for all the items with this Project and Text.
	Command  string `json:"command,omitempty"`
	Together string `json:"together,omitempty"`
}

// Report is the summary of a TROUPE_HOME.
type Report struct {
	Summary
	Flakes []Flake `json:"flakes"`
	// Warnings are about troupe itself.
	Warnings []string `json:"warnings"`
	Day
	// Yesterday counts as Today does.
	Yesterday      int64     `json:"yesterday"`
	YesterdayUsage run.Usage `json:"yesterdayUsage"`
}

// WaitAllRequest waits until none of the shell's runs can get on unaided.
type WaitAllRequest struct {
	// Since is when the wait began. What has ended since counts, even if another command has read it.
	Since time.Time `json:"since"`
	// Here leaves out the shell's runs in other projects.
	Here bool `json:"here,omitempty"`
	// Until ends the wait, unless it is zero.
	Until time.Time `json:"until,omitzero"`
}

// WaitedAll sums up the shell's runs that were live, asking or unread.
type WaitedAll struct {
	Summary
	// Runs counts them, and Usage is what they spent.
	Runs  int       `json:"runs"`
	Usage run.Usage `json:"usage"`
	// Expired is set if the time ran out while a run could get on.
	Expired bool `json:"expired,omitempty"`
	// Receipts are those of the unread outcomes, once no run is live or asking.
	Receipts []run.Receipt `json:"receipts,omitempty"`
}

// PausedUntil starts the text of an item in Going whose provider is failing.
const PausedUntil = "paused until"
