package dsh

import "cmp"

// ModelLimits are a model's sizes in tokens. Output is zero if DSH does not know it.
type ModelLimits struct {
	Window int `json:"window"`
	Output int `json:"output"`
}

// contextPlan shares out a model's window. DSH's own sizes, the same for every model, suit only a very large one.
type contextPlan struct {
	// Reply, unless zero, replaces the model's output limit.
	Reply int `json:"reply,omitempty"`
	// Headroom is how far below a full window compaction starts, at the latest.
	Headroom int `json:"headroom"`
	// Summary is the output limit of a compaction request.
	Summary int `json:"summary"`
}

// commonOutputLimit is one that nearly every provider accepts.
const commonOutputLimit = 8192

func (l ModelLimits) plan() contextPlan {
	var plan contextPlan
	// DSH keeps the whole output limit free, and never compacts if that leaves nothing.
	if l.Output > l.Window/2 {
		plan.Reply = l.Window / 4
	}
	output := cmp.Or(plan.Reply, l.Output)
	plan.Headroom = (l.Window - output) / 4
	plan.Summary = min(plan.Headroom, cmp.Or(output, commonOutputLimit))
	return plan
}
