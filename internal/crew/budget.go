package crew

import (
	"fmt"
	"time"

	"troupe/internal/config"
	"troupe/internal/run"
	"troupe/internal/store"
)

// checkBudgets reads the store, so that what was spent before a restart still counts.
func (l *liveRun) checkBudgets() error {
	c, budget := l.crew, l.place.Config.Budget
	r, err := c.store.Run(l.ID)
	if err != nil {
		return err
	}
	if spent := r.Usage.Billed(); budget.Run > 0 && spent >= budget.Run {
		return c.overBudget("this run has", spent, "budget.run", budget.Run, "resume it to go on")
	}
	return c.checkDayBudget(budget.Day)
}

// CheckDayBudget fails with run.BudgetExceeded if today's budget, as it is set now, is spent.
func (cl *Client) CheckDayBudget() error {
	cfg, err := config.Load(string(cl.crew.home), "")
	if err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	return cl.crew.checkDayBudget(cfg.Budget.Day)
}

func (c *Crew) checkDayBudget(budget int64) error {
	if budget == 0 {
		return nil
	}
	spent, err := c.store.SpentOn(store.Day(time.Now()))
	if err != nil || spent < budget {
		return err
	}
	return c.overBudget("today's runs have", spent, "budget.day", budget, "resume it tomorrow")
}

func (c *Crew) overBudget(who string, spent int64, key string, budget int64, remedy string) error {
	return &run.Error{Code: run.BudgetExceeded, Message: fmt.Sprintf(
		"%s spent %d tokens, and `%s` is %d; %s, or raise that in %s", who, spent, key, budget, remedy, c.home.Settings())}
}
