package engine

import (
	"fmt"
	"time"

	"troupe/internal/agent"
	"troupe/internal/run"
	"troupe/internal/store"
)

// budget is one of the two settings. It is in tokens or in dollars, and with neither it is no cap.
type budget struct {
	key    string
	tokens int64
	money  run.Money
}

func dayBudget(env Environment) budget {
	set := env.Config().Budget
	return budget{"budget.day", set.Day, set.DayUSD}
}

// runBudget is none for a Lead.
func runBudget(env Environment, kind run.Kind) budget {
	if kind != run.KindWorker {
		return budget{}
	}
	set := env.Config().Budget
	return budget{"budget.run", set.Run, set.RunUSD}
}

func (b budget) isSet() bool { return b.tokens > 0 || b.money > 0 }

// check fails with run.BudgetExceeded if nothing is left.
func (b budget) check(env Environment, spent run.Usage, who, remedy string) error {
	var amount, limit any
	switch {
	case b.money > 0 && spent.Money >= b.money:
		amount, limit = spent.Cost(), b.money
	case b.tokens > 0 && spent.Billed() >= b.tokens:
		amount, limit = fmt.Sprint(spent.Billed(), " tokens"), b.tokens
	default:
		return nil
	}
	return run.Errorf(run.BudgetExceeded, "%s spent %v, and `%s` is %v; %s, or raise that in %s", who, amount, b.key, limit, remedy, env.SettingsFile())
}

// narrow lowers left to what the budget leaves.
func (b budget) narrow(left *agent.Left, spent run.Usage) {
	if tokens := max(0, b.tokens-spent.Billed()); b.tokens > 0 && (left.Budget == 0 || tokens < left.Tokens) {
		left.Tokens, left.Budget = tokens, b.tokens
	}
	if money := max(0, b.money-spent.Money); b.money > 0 && (left.MoneyBudget == 0 || money < left.Money) {
		left.Money, left.MoneyBudget = money, b.money
	}
}

// checkBudgets reads the store, so that what was spent before a restart still counts.
func (d *driver) checkBudgets() error {
	if b := runBudget(d.env, d.admitted.Kind); b.isSet() {
		r, err := d.engine.Store.Run(d.admitted.ID)
		if err != nil {
			return err
		}
		if err := b.check(d.env, r.Usage, "this run has", "retry or resume it to go on"); err != nil {
			return err
		}
	}
	return d.engine.CheckDayBudget(d.env)
}

// CheckDayBudget fails with run.BudgetExceeded if today's budget is spent.
func (e *Engine) CheckDayBudget(env Environment) error {
	b := dayBudget(env)
	if !b.isSet() {
		return nil
	}
	spent, err := e.Store.SpentOn(store.Day(time.Now()))
	if err != nil {
		return err
	}
	return b.check(env, spent, "today's runs have", "retry or resume it tomorrow")
}

// unpriced is the refusal of a model that has no price, at a host if one is named. It is nil unless a budget in dollars applies.
func unpriced(env Environment, kind run.Kind) func(model run.Model, host string) error {
	b := runBudget(env, kind)
	if b.money == 0 {
		b = dayBudget(env)
	}
	if b.money == 0 {
		return nil
	}
	return func(model run.Model, host string) error {
		name := model.Provider + "/" + model.Name
		if host != "" {
			host = " at " + host
		}
		return run.Errorf(run.InvalidModel, "`%s` is %s, and troupe knows no price for %s%s; in %s, add `%s: {input: …, cached: …, output: …}` "+
			"under `prices`, in dollars per million tokens, or write the budget in tokens", b.key, b.money, name, host, env.SettingsFile(), name)
	}
}

// checkPrice refuses a model that a budget in dollars could not cap. Where its requests go is checked as each is made.
func checkPrice(env Environment, kind run.Kind, model run.Model) error {
	refuse := unpriced(env, kind)
	if _, priced := env.Config().Prices.Where(model); priced || refuse == nil {
		return nil
	}
	return refuse(model, "")
}
