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

// What waits to be landed, and how a landing tells of it.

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
			lines = append(lines, fmt.Sprintf("held: %s waits for your decision, and is not merged; "+
				"dsh_diff shows it, and dsh_answer with accept merges it", r.Name()))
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
