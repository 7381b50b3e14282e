package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A landing or a drop may take as long as a check. So each is a run, and is retried, killed, recovered and reported like one.

// Land admits a landing of integration branches, or with only of that worker's part.
func (e *Engine) Land(from Origin, req api.LandRequest, branches []store.Integration, only string) (api.Accepted, error) {
	env, err := e.Environment(from.Caller, from.Project)
	if err != nil {
		return api.Accepted{}, err
	}
	r := newRun(run.KindLand, from)
	var names []string
	for _, b := range branches {
		r.Landings, names = append(r.Landings, run.Landing{Integration: b.ID, Squash: req.Squash, Only: only}), append(names, b.Branch)
	}
	if env.Config().ManualLanding && !run.IsShell(r.Director) {
		return api.Accepted{Text: fmt.Sprintf("not landed, as landing is manual here: tell the user that the work is on %s, for `troupe land`", render.List(names))}, nil
	}
	started, err := e.admit(e.newDriver("land "+render.List(names), from.Caller, env), store.Admission{Run: r, Request: req.RequestID})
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

// Unlanded is a project's integration branches that have something to land, once what the user has merged by hand is left out.
// The repository is nil if there was no need to open it, or that failed, which is for a landing to report.
func (e *Engine) Unlanded(ctx context.Context, from Origin) ([]store.Integration, merge.Repo, error) {
	branches, err := e.Store.Unlanded(from.Project)
	if err != nil || len(branches) == 0 {
		return nil, nil, err
	}
	env, _ := e.Environment(from.Caller, from.Project) // git needs no settings
	checkout, err := env.Checkout(ctx)
	if err != nil {
		return branches, nil, nil //nolint:nilerr // see above
	}
	if (merge.Merger{Queues: e.queues, Checkout: checkout}).NoticeLanded(ctx, branches) {
		e.Changed.Fire()
	}
	branches, err = e.Store.Unlanded(from.Project)
	return branches, checkout.Repo, err
}

// NothingLanded is the answer to a landing that found nothing of its own: whose work waits in the repository, and where.
func (e *Engine) NothingLanded(ctx context.Context, from Origin) (string, error) {
	branches, err := e.waitingInRepository(ctx, from)
	if err != nil {
		return "", err
	}
	held, err := e.heldLines(from)
	switch {
	case err != nil || len(branches)+len(held) == 0:
		return api.NothingToLand, err
	case len(branches) == 0:
		return strings.Join(append([]string{api.OnlyHeldWork}, held...), "\n"), nil
	}
	lines := []string{api.OtherWorkWaits}
	for _, b := range branches {
		r, err := e.Store.Run(b.Merges[0].Run)
		if err != nil {
			return "", err
		}
		var names []string
		for _, m := range b.Merges {
			names = append(names, m.Name)
		}
		whose, remedy := "another director's", fmt.Sprintf("`troupe land %s` lands it", run.ShortID(r.ID))
		if r.Director == from.Caller.Director {
			whose = "yours"
		} else if run.IsShell(r.Director) {
			whose = "started from the shell"
		}
		if _, gone := os.Stat(b.Project); b.Project != from.Project && gone != nil {
			remedy = fmt.Sprintf("its checkout %s is gone, so merge that branch with git", b.Project)
		} else if b.Project != from.Project {
			remedy += " from " + b.Project
		}
		lines = append(lines, fmt.Sprintf("waiting: %s (%s) on %s, for %s; %s", render.List(slices.Compact(names)), whose, b.Branch, b.Target(), remedy))
	}
	return strings.Join(append(lines, held...), "\n"), nil
}

// heldLines name the work that a landing leaves behind until it is accepted: the director's, or for the shell the project's.
func (e *Engine) heldLines(from Origin) (lines []string, _ error) {
	active, err := e.Store.Active()
	for _, r := range active {
		switch {
		case !r.Held || r.Project != from.Project:
		case run.IsShell(from.Caller.Director):
			lines = append(lines, "held: "+api.WhereWorkIs(r))
		case r.Director == from.Caller.Director:
			lines = append(lines, fmt.Sprintf("held: %s passes only with its edits to the tests, and is not merged; "+
				"dsh_diff shows them, and dsh_answer with accept merges it", r.Name()))
		}
	}
	return lines, err
}

// waitingInRepository is Unlanded for all the checkouts that share their refs with a project.
func (e *Engine) waitingInRepository(ctx context.Context, from Origin) (waiting []store.Integration, _ error) {
	all, err := e.Store.AllUnlanded()
	if err != nil || len(all) == 0 {
		return nil, err
	}
	open := func(project string) (merge.Checkout, error) {
		env, _ := e.Environment(from.Caller, project) // git needs no settings
		return env.Checkout(ctx)
	}
	here, hereErr := open(from.Project)
	for _, b := range all {
		if b.Project != from.Project {
			if hereErr != nil {
				continue
			}
			if at, _ := here.Resolve(ctx, git.Heads+b.Branch); at == "" {
				continue
			}
			if there, err := open(b.Project); err == nil && there.Common != here.Common { // a copy has the same refs
				continue
			} else if err == nil && (merge.Merger{Queues: e.queues, Checkout: there}).NoticeLanded(ctx, []store.Integration{b}) {
				e.Changed.Fire()
			} else if err != nil { // nobody follows the branch of a checkout that is gone
				if merged, _, _ := here.Contains(ctx, "HEAD", b.Base(), b.Tip()); merged {
					continue
				}
			}
		}
		if b, err = e.Store.Integration(b.ID); err != nil {
			return nil, err
		} else if len(b.Merges) > 0 {
			waiting = append(waiting, b)
		}
	}
	return waiting, nil
}
