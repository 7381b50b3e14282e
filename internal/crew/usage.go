package crew

import (
	"time"

	"troupe/internal/config"
	"troupe/internal/run"
	"troupe/internal/store"
)

// UsageRequest asks what was spent in the last Days, today included, in every project.
type UsageRequest struct {
	Days int `json:"days"`
}

// UsageReport is what was spent, and how much of today's budget that leaves.
type UsageReport struct {
	Spending []store.Spending `json:"spending"`
	// Today counts as the budget does: uncached input plus output.
	Today     int64 `json:"today"`
	DayBudget int64 `json:"dayBudget"`
}

// Usage reports tokens by day, project, worker and model.
func (cl *Client) Usage(req UsageRequest) (UsageReport, error) {
	c, now := cl.crew, time.Now()
	cfg, err := config.Load(string(c.home), "")
	if err != nil {
		return UsageReport{}, run.AsError(err, run.InvalidRequest)
	}
	report := UsageReport{DayBudget: cfg.Budget.Day}
	if report.Today, err = c.store.SpentOn(store.Day(now)); err != nil {
		return report, err
	}
	report.Spending, err = c.store.SpendingSince(store.Day(now.AddDate(0, 0, 1-req.Days)))
	return report, err
}
