package api

import "troupe/internal/run"

// Catalog is the models that a client's workers can use.
type Catalog struct {
	// Default is what a run gets when it names no model.
	Default run.Model       `json:"default"`
	Models  []run.ModelInfo `json:"models"`
}

// UsageRequest asks what was spent in the last Days, today included, in every project.
type UsageRequest struct {
	Days int `json:"days"`
}

// UsageReport is what was spent, and how much of today's budget that leaves.
type UsageReport struct {
	Spending []Spending `json:"spending"`
	Evidence []Evidence `json:"evidence"`
	Day
}

// Spending is what one worker spent on one model in one day.
type Spending struct {
	Day     string    `json:"day"`
	Project string    `json:"project"`
	Worker  string    `json:"worker"`
	Label   string    `json:"label"`
	Model   string    `json:"model"`
	Usage   run.Usage `json:"usage"`
}
