package engine

import (
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A landing or a drop may take as long as a check. So each is a run, and is retried, killed, recovered and reported like one.

// Land admits a landing of integration branches, each as the given one says.
func (e *Engine) Land(from Origin, request string, branches []store.Integration, landing run.Landing) (api.Accepted, error) {
	env, err := e.Environment(from.Caller, from.Project)
	if err != nil {
		return api.Accepted{}, err
	}
	r := newRun(run.KindLand, from)
	var names []string
	for _, b := range branches {
		landing.Integration = b.ID
		r.Landings, names = append(r.Landings, landing), append(names, b.Branch)
	}
	if env.Config().ManualLanding && !run.IsShell(r.Director) {
		return api.Accepted{Text: fmt.Sprintf("not landed, as landing is manual here: tell the user that the work is on %s, for `troupe land`", render.List(names))}, nil
	}
	started, err := e.admit(e.newDriver("land "+render.List(names), from.Caller, env), store.Admission{Run: r, Request: request})
	return api.Accepted{RunID: started.ID}, err
}

// Drop admits the dropping of a worker's unlanded work.
func (e *Engine) Drop(from Origin, request string, target run.Run) (api.Accepted, error) {
	newest, err := e.Store.NewestOfSession(target.Session)
	switch {
	case err != nil:
		return api.Accepted{}, err
	case target.Merge == nil:
		return api.Accepted{}, run.Errorf(run.InvalidRequest, "%s", api.WhereWorkIs(target))
	case newest.Asking() && !newest.Held:
		return api.Accepted{}, run.Errorf(run.InvalidRequest, "%s waits for an answer; answer it, or kill it first", newest.Name())
	case !newest.State.Ended():
		return api.Accepted{}, run.Errorf(run.InvalidRequest, "%s is %s; kill it first", newest.Name(), newest.State)
	}
	env, err := e.Environment(from.Caller, from.Project)
	if err != nil {
		return api.Accepted{}, err
	}
	if newest.Held {
		if err := e.withdrawHeld(from, newest); err != nil {
			return api.Accepted{}, err
		}
	}
	r := newRun(run.KindDrop, from)
	r.Drop = target.ID
	started, err := e.admit(e.newDriver("drop "+target.ID, from.Caller, env), store.Admission{Run: r, Request: request})
	return api.Accepted{RunID: started.ID}, err
}

// withdrawHeld closes troupe's question about work that is being dropped. That is no news to whoever drops it.
func (e *Engine) withdrawHeld(from Origin, held run.Run) error {
	kills, err := e.Kill(e.ctx, []run.Run{held}, run.Errorf(run.KilledByRequest, "its held work was dropped"))
	if err != nil {
		return err
	} else if kills[0].Run.State != run.Killed {
		return run.Errorf(run.InvalidRequest, "%s has just been answered; kill it first", held.Name())
	}
	return e.Store.MarkRead(from.Caller.Director, []run.Receipt{kills[0].Run.Receipt()})
}

// land lands each branch that it can, whatever is wrong with another.
func (d *driver) land() error {
	var results []string
	var refusal *run.Error
	for _, landing := range d.Landings {
		switch landed, err := d.merger.Land(d.ctx, landing, d.Attempt > 1); {
		case err != nil && refusal == nil:
			refusal = run.AsError(err, run.LandRefused)
		case err != nil:
			refusal.Message += "\nalso: " + err.Error()
		case len(landed.Merges) > 0:
			results = append(results, landed.Text)
		}
		if refusal != nil && d.ctx.Err() != nil {
			d.outcome.Notes = append(results, d.outcome.Notes...) // the error will be that of the stop
			return refusal
		}
	}
	if refusal != nil {
		if len(results) > 0 {
			refusal.Message += "\nThat holds for its own branch only. The rest has landed:\n" + strings.Join(results, "\n")
		}
		return refusal
	}
	if len(results) == 0 {
		result, err := d.engine.NothingLanded(d.ctx, Origin{Caller: d.caller, Project: d.Project})
		if results = []string{result}; err != nil {
			return err
		}
	} else {
		held, _ := d.engine.heldLines(Origin{Caller: d.caller, Project: d.Project}) // the landing has happened
		results = append(results, held...)
	}
	d.node.Sweep(d.engine.ctx, "")
	d.outcome.Status, d.outcome.Result = run.Completed, strings.Join(results, "\n")
	return nil
}

func (d *driver) drop() error {
	target, err := d.engine.Store.Run(d.Drop)
	if err != nil {
		return run.AsError(err, run.Internal)
	}
	holder := d.env.Node(target)
	defer holder.Fence(d.Current())
	if _, err := holder.Acquire(d.ctx, d.Current(), d); err != nil {
		return err
	}
	refs, err := d.merger.Drop(d.ctx, d.Current(), target)
	if err != nil {
		return err
	}
	holder.Fence(d.Current())
	d.node.Sweep(d.engine.ctx, target.Worker)
	if len(refs) == 0 {
		return run.Errorf(run.InvalidRequest, "%s has no unlanded work to drop; to undo what has landed, use `git revert`, "+
			"and to be rid of its worktree, `troupe gc --force %s`", target.Name(), run.ShortID(target.ID))
	}
	d.outcome.Status, d.outcome.Result = run.Completed, fmt.Sprintf("dropped %s\nkept: %s", target.ID, strings.Join(refs, ", "))
	return nil
}
