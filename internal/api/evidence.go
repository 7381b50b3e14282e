package api

import "troupe/internal/run"

// Evidence is what became of the tasks that one model began in one project's worktrees.
type Evidence struct {
	Project string `json:"project"`
	Model   string `json:"model"`
	// These three were merged, and not dropped since.
	FirstTry  int `json:"firstTry"`
	Repaired  int `json:"repaired"`
	Escalated int `json:"escalated"`
	Held      int `json:"held"`
	// Dropped counts the killed ones too.
	Dropped int `json:"dropped"`
	Failed  int `json:"failed"`
	// Unchanged completed with nothing to merge.
	Unchanged int `json:"unchanged"`
	// Usage is what all of them spent, on any model.
	Usage run.Usage `json:"usage"`
	// PerMerge is that cost for each merged task. It is nil if none merged, or the cost is not wholly known.
	PerMerge *run.Money `json:"usdPerMerge"`
}

// Merged counts the tasks whose work was merged and kept.
func (e Evidence) Merged() int { return e.FirstTry + e.Repaired + e.Escalated }
