package directors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
)

// accepted is the run that a request has already made. done is false if it has made none.
func (cl *Client) accepted(request string) (_ api.Accepted, done bool, _ error) {
	if request == "" {
		return api.Accepted{}, true, errNoRequestID
	}
	r, err := cl.reg.store.RunOfRequest(request)
	return api.Accepted{RunID: r.ID}, !errors.Is(err, store.ErrNotFound), err
}

// Land begins a landing.
func (cl *Client) Land(ctx context.Context, req api.LandRequest) (api.Accepted, error) {
	if accepted, done, err := cl.accepted(req.RequestID); done {
		return accepted, err
	}
	only, err := cl.onlyWorker(req)
	if err != nil {
		return api.Accepted{}, err
	}
	landing := run.Landing{Squash: req.Squash, Only: only}
	if req.Retire != "" {
		r, err := cl.Use(req.Retire, run.InvalidRequest)
		if err != nil {
			return api.Accepted{}, err
		}
		landing.Retire, req.Run = r.Worker, cmp.Or(req.Run, req.Retire)
	}
	branches, err := cl.ToLand(ctx, req.Run)
	if err != nil {
		return api.Accepted{}, err
	} else if len(branches) == 0 {
		text, err := cl.reg.engine.NothingLanded(ctx, cl.Origin)
		return api.Accepted{Text: text}, err
	}
	for _, b := range branches {
		if err := cl.mayLand(b); err != nil {
			return api.Accepted{}, err
		}
	}
	return cl.reg.engine.Land(cl.Origin, req.RequestID, branches, landing)
}

// onlyWorker is the worker that a landing is narrowed to, if any.
func (cl *Client) onlyWorker(req api.LandRequest) (string, error) {
	if !req.Only {
		return "", nil
	} else if req.Run == "" {
		return "", run.Errorf(run.InvalidRequest, "to land only one worker, name its run")
	}
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err == nil && r.Kind != run.KindWorker {
		err = run.Errorf(run.InvalidRequest, "%s is no worker; name one, or land all its work", r.Name())
	}
	return r.Worker, err
}

// Drop begins to drop a worker's work.
func (cl *Client) Drop(_ context.Context, req api.DropRequest) (api.Accepted, error) {
	if accepted, done, err := cl.accepted(req.RequestID); done {
		return accepted, err
	}
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err != nil {
		return api.Accepted{}, err
	}
	return cl.reg.engine.Drop(cl.Origin, req.RequestID, r)
}

// ToLand are the integration branches that a landing means: the named run's, else the director's own,
// else for the shell those of the project's only director.
func (cl *Client) ToLand(ctx context.Context, name string) ([]store.Integration, error) {
	branches, repo, err := cl.reg.engine.Unlanded(ctx, cl.Origin)
	if err != nil {
		return nil, err
	}
	if name != "" {
		r, err := cl.Use(name, run.InvalidRequest)
		if err == nil && r.Kind == run.KindLead {
			return cl.holding(branches, r.DirectorName())
		}
		branches = slices.DeleteFunc(branches, func(b store.Integration) bool {
			return !slices.ContainsFunc(b.Merges, func(m store.Merge) bool { return m.Worker == r.Worker })
		})
		if err == nil && len(branches) == 0 && r.State != run.Completed {
			err = run.Errorf(run.LandRefused, "%s", api.WhereWorkIs(r))
		}
		return branches, err
	}
	own, err := cl.holding(branches, cl.Caller.Director)
	if len(own) > 0 || !cl.isShell() {
		return landable(ctx, repo, own), err
	}
	if branches = landable(ctx, repo, branches); len(branches) < 2 || err != nil {
		return branches, err
	}
	first, err := cl.reg.store.Run(branches[0].Merges[0].Run)
	if err != nil {
		return nil, err
	}
	if theirs, err := cl.holding(branches, first.Director); err != nil || len(theirs) == len(branches) && distinctTargets(branches) {
		return branches, err
	}
	var choices []string
	for _, b := range branches {
		choices = append(choices, fmt.Sprintf("%s (%s, on %s)", run.ShortID(b.Merges[0].Run), b.Merges[0].Name, b.Branch))
	}
	return nil, run.Errorf(run.InvalidRequest, "several directors have work here; name one of its runs: %s", strings.Join(choices, " or "))
}

// holding are those of the branches that have work of a director's.
func (cl *Client) holding(branches []store.Integration, director string) ([]store.Integration, error) {
	active, err := cl.reg.store.ActiveOf(director)
	return slices.DeleteFunc(slices.Clone(branches), func(b store.Integration) bool {
		return !slices.ContainsFunc(active, func(r run.Run) bool { return r.Unlanded == b.Branch })
	}), err
}

func distinctTargets(branches []store.Integration) bool {
	targets := map[string]bool{}
	for _, b := range branches {
		targets[b.Target()] = true
	}
	return len(targets) == len(branches)
}

// landable narrows branches down to those for a named branch or for the one that is checked out, if there are any.
// Uncommitted work comes last, as it would be in the way of commits to the same files.
func landable(ctx context.Context, repo merge.Repo, branches []store.Integration) []store.Integration {
	if repo == nil || len(branches) < 2 {
		return branches
	}
	onto, _ := repo.Branch(ctx) // the landing reports what is wrong
	var committed, uncommitted []store.Integration
	for _, b := range branches {
		switch {
		case b.Onto != onto && !b.Named():
		case b.Uncommitted():
			uncommitted = append(uncommitted, b)
		default:
			committed = append(committed, b)
		}
	}
	if here := slices.Concat(committed, uncommitted); len(here) > 0 {
		return here
	}
	return branches
}
