package engine

import (
	"context"
	"log/slog"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
)

// restoreAllowance gives the run its time limit, less what it used under an earlier daemon.
func (d *driver) restoreAllowance() {
	limit, _ := d.timeLimit()
	worked, err := d.engine.Store.Worked(d.ID)
	if err != nil {
		d.stop(run.AsError(err, run.Internal))
	}
	d.allowance.Set(limit, worked)
}

func (d *driver) saveWorked(worked time.Duration) {
	// A store that refuses this refuses the transcript too, which ends the run.
	if err := ignoreStale(d.engine.Store.SetWorked(d.currentAttempt(), worked)); err != nil {
		slog.Error("record a run's time", "run", d.admitted.ID, "error", err)
	}
}

func (d *driver) account(machine, worker, label string) agent.Account {
	n := d.node
	return agent.Account{
		Store: d.engine.Store, Providers: &d.engine.providers, Transcript: &d.transcript, Fingerprint: d.fingerprintOn(machine),
		Spender: api.Spending{Project: d.Project, Worker: worker, Label: label}, Prices: d.env.Config().Prices,
		Ping: func(ctx context.Context, model run.Model) (dsh.Exchange, error) { return n.Ping(ctx, machine, model) },
		Served: func(model run.Model) {
			if machine == "" {
				d.engine.offerKeys(d, model)
			}
		},
	}
}

func (d *driver) newMeter(worker, label string) *agent.Meter {
	limits := agent.Limits{Outage: d.env.Config().Outage, Allowance: &d.allowance, CheckBudgets: d.checkBudgets, Left: d.left, Fail: d.stop}
	limits.Unpriced = unpriced(d.env, d.admitted.Kind)
	if worker != d.Worker { // a Lead goes on without its reporter
		limits.Allowance, limits.Fail = new(awake.Allowance), func(err error) { d.transcript.Note(label + ": " + err.Error()) }
	}
	return agent.NewMeter(d.ctx, d.account(d.Machine, worker, label), limits)
}

// left leaves out a budget that the store cannot tell of. The next checkBudgets reports that.
func (d *driver) left() (left agent.Left) {
	if d.Kind == run.KindWorker || d.Timeout > 0 {
		left.TimeLimit, _ = d.timeLimit()
		left.Time = d.allowance.Left()
	}
	if r, err := d.engine.Store.Run(d.ID); err == nil {
		runBudget(d.env, d.Kind).narrow(&left, r.Usage)
	}
	if today, err := d.engine.Store.SpentOn(store.Day(time.Now())); err == nil {
		dayBudget(d.env).narrow(&left, today)
	}
	return left
}
