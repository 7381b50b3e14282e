package api

import "troupe/internal/run"

// Day is what has been spent today, and the budget for that.
type Day struct {
	// Today counts as a budget in tokens does: uncached input plus output.
	Today      int64     `json:"today"`
	TodayUsage run.Usage `json:"todayUsage"`
	// The budget is in tokens or in dollars. With neither there is none.
	DayBudget    int64     `json:"dayBudget"`
	DayBudgetUSD run.Money `json:"dayBudgetUsd,omitempty"`
}

// TodaysCost is "$1.20", or "$1.20 of $5.00" with a budget in dollars.
func (d Day) TodaysCost() string {
	if d.DayBudgetUSD == 0 {
		return d.TodayUsage.Cost()
	}
	return d.TodayUsage.Cost() + " of " + d.DayBudgetUSD.String()
}
