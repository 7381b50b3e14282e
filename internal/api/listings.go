package api

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// ListRequest lists the project's runs that are live, asking, unread or not yet landed, oldest first.
type ListRequest struct {
	// All adds the past ones.
	All bool `json:"all,omitempty"`
	// Own lists the director's runs in every project instead, and then those of the project that it could adopt.
	Own bool `json:"own,omitempty"`
}

// Listed is a run and what it is doing.
type Listed struct {
	run.Run
	Activity string `json:"activity,omitempty"`
	// WaitsFor names the workers that must complete first. NeedsDirector is set if one of those asks or is interrupted.
	WaitsFor      []string `json:"waitsFor,omitempty"`
	NeedsDirector bool     `json:"blocked,omitempty"`
	// Error is the start of a failed run's, in a list.
	Error *run.Error `json:"error,omitempty"`
	// Orphan is set, in a list of Own, for a run whose director has gone.
	Orphan bool `json:"orphan,omitempty"`
}

// Moving reports whether the run is live, and can get on unaided.
func (l Listed) Moving() bool {
	return !l.State.Ended() && l.State != run.Interrupted && !l.NeedsDirector
}

// Line is the run's line in a list.
func (l Listed) Line() string {
	label := "label=-"
	if l.Label != "" {
		label = render.Field("label", l.Label)
	}
	line := fmt.Sprintf("%s state=%s %s model=%s started=%s tokens=%d", l.ID, l.State, label,
		cmp.Or(l.ModelSpec, "default"), l.Created.Format(time.RFC3339), l.Usage.Billed())
	if l.Held {
		line += " held=true"
	}
	if l.Kind != run.KindWorker {
		line += " kind=" + string(l.Kind)
	}
	if l.Machine != "" {
		line += " machine=" + l.Machine
	}
	if len(l.WaitsFor) > 0 {
		line += " " + render.Field("after", strings.Join(l.WaitsFor, ","))
	}
	if l.Branch != "" {
		line += " " + render.Field("branch", l.Branch)
	} else if l.Uncommitted {
		line += " uncommitted=true"
	}
	if l.Unlanded != "" {
		line += " unlanded=" + l.Unlanded
	}
	if l.Error != nil {
		line += " error=" + string(l.Error.Code)
	}
	if l.Activity != "" {
		line += " " + render.Field("activity", l.Activity)
	}
	if l.Usage.Estimated {
		line += " estimated=true"
	}
	if l.Orphan {
		line += " owner=gone"
	}
	return line
}

// Doing tells a person what a run is doing, or what it waits for.
func (l Listed) Doing() string {
	switch {
	case l.Held:
		return "held; waits for --accept or an answer"
	case l.Asking():
		return "waits for an answer"
	case len(l.WaitsFor) > 0:
		return "waits for " + render.List(l.WaitsFor)
	case l.State == run.Queued:
		return cmp.Or(l.Activity, "waits for a free slot")
	case l.State == run.Interrupted:
		return "waits for its director to return"
	case l.Error != nil:
		return fmt.Sprintf("%s: %s", l.Error.Code, l.Error.Message)
	case l.Unlanded != "":
		if l.Branch != "" || l.Uncommitted {
			return "waits to be landed on " + l.Merge.Target()
		}
		return "waits to be landed"
	case l.Unread():
		return "waits to be read"
	}
	return l.Activity
}

// LogsRequest reads a page of a transcript.
type LogsRequest struct {
	Run string `json:"run"`
	// After is the Seq of the last entry already seen.
	After int64 `json:"after,omitempty"`
	// Earlier takes in the worker's earlier runs.
	Earlier bool `json:"earlier,omitempty"`
	// Follow waits for an entry while the run is live.
	Follow bool `json:"follow,omitempty"`
}

// LogsPage is part of a transcript. One without entries is the last.
type LogsPage struct {
	RunID   string      `json:"runId"`
	Entries []run.Entry `json:"entries"`
}

// Board is one director's runs at a glance.
type Board struct {
	// Version changes when a run starts, ends, changes state or is read.
	Version string `json:"version"`
	// Live counts the runs that can get on unaided, and Unread the outcomes that wait.
	Live   int `json:"live"`
	Unread int `json:"unread"`
	// Panel, a line for each worker, and Footer are for the user.
	Panel  []string `json:"panel,omitempty"`
	Footer string   `json:"footer,omitempty"`
	// Roster reminds a model of its workers after its context was compacted.
	Roster string `json:"roster,omitempty"`
}

// Overview is every director and worker of a TROUPE_HOME.
type Overview struct {
	// Version is a hash of the rest, so that it also holds from one daemon to the next.
	Version string `json:"version"`
	// Workers has each worker's newest run, oldest first.
	Workers []Listed `json:"workers"`
	// Unlanded are the integration branches that have something to land.
	Unlanded []Unlanded `json:"unlanded"`
	// Connected are the directors that are models, and are there.
	Connected []Director `json:"connected"`
	Day
	// SettingsError is what is wrong with the user's settings.
	SettingsError string `json:"settingsError,omitempty"`
}

// Unlanded is the work on an integration branch.
type Unlanded struct {
	// Onto is the user's branch, or their uncommitted files on one, in words.
	Onto   string   `json:"onto"`
	Merges []Merged `json:"merges"`
}

// Merged is one run's part of that.
type Merged struct {
	Run    string `json:"run"`
	Worker string `json:"worker"`
	Name   string `json:"name"`
}

// Director is a director in a project.
type Director struct {
	Project string `json:"project"`
	Name    string `json:"director"`
}

// Compare orders directors by project.
func (d Director) Compare(other Director) int {
	return cmp.Or(cmp.Compare(d.Project, other.Project), cmp.Compare(d.Name, other.Name))
}

// Gone reports whether a director should be connected, and is not.
func (o Overview) Gone(d Director) bool {
	return !run.IsShell(d.Name) && !slices.ContainsFunc(o.Connected, func(other Director) bool { return other.Name == d.Name })
}
