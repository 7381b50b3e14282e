package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// Place gives a new run its directories and its model, or refuses one that could not start here.
func (e *Environment) Place(ctx context.Context, r *run.Run, hints api.ModelHints) (pid int, err error) {
	if err := config.RefuseNested(e.project, e.caller.Dir); err != nil {
		return 0, run.AsError(err, run.InvalidRequest)
	}
	if r.Merge != nil && r.Worktree == "" {
		r.Worktree = e.worktreeDir(r.Project, run.ShortID(r.Worker))
		r.Dir = filepath.Join(r.Worktree, r.Merge.Subdir)
	}
	if r.Merge != nil && r.On != run.Here && (r.On != "" || e.cfg.Workers == 0) {
		// This machine may have no key, and need boot no host.
		if err := e.Others.Resolve(ctx, e, r, hints, e.launch.CheckKey("") != nil); !errors.Is(err, node.ErrNoMachine) {
			return 0, err
		}
	}
	return e.ResolveHere(ctx, r, hints)
}

// ResolveHere gives a run its models as this machine's DSH has them, or refuses one that could not start here.
func (e *Environment) ResolveHere(ctx context.Context, r *run.Run, hints api.ModelHints) (pid int, err error) {
	if r.Kind == run.KindWorker && r.ModelSpec == "" && r.Model == (run.Model{}) {
		if r.ModelSpec, err = e.hintedModel(ctx, hints); err != nil {
			return 0, err
		}
		r.ModelSpec = cmp.Or(r.ModelSpec, e.cfg.Model)
	}
	place := e.place(r.Dir)
	choice, err := e.choiceOf(r)
	if err == nil && r.Merge == nil {
		err = place.Check()
	}
	if err == nil {
		err = e.launch.CheckKey(choice.Provider)
	}
	if err != nil {
		return 0, err
	}
	host, release, err := e.host(ctx, &place, r.Kind)
	if err != nil {
		return 0, err
	}
	defer release()
	if err := e.resolveLineup(ctx, host, &r.Lineup); err != nil {
		return 0, err
	}
	if r.Model, err = choice.Resolve(ctx, host); err == nil && r.Kind == run.KindLead {
		e.compareModels(ctx, host, r)
	}
	if err != nil || !r.HasSession {
		return host.PID(), err
	}
	if r.Previous == "" {
		return host.PID(), e.placeForeign(ctx, host, r)
	}
	if previous, err := e.Store.Run(r.Previous); err != nil || !previous.State.Ended() && previous.State != run.Interrupted {
		return host.PID(), err // the store refuses it, and names the run that has the session
	}
	fresh, err := e.Store.FreshSessions(r.Session)
	if err != nil {
		return 0, err
	}
	return host.PID(), dsh.CheckSessionFree(ctx, host, dsh.SessionID(r.Session, fresh))
}

// CheckSandbox fails if this machine cannot confine a command.
func (e *Environment) CheckSandbox(dir string) error { return e.place(dir).CheckSandbox() }

// resolveLineup finds at the spawn what would otherwise fail only when a model's turn comes.
func (e *Environment) resolveLineup(ctx context.Context, host dsh.Host, l *run.Lineup) error {
	l.Models = slices.Clone(l.Models)
	models := []*run.Model{&l.Reviewer}
	for i := range l.Models {
		models = append(models, &l.Models[i])
	}
	for _, model := range models {
		if *model == (run.Model{}) {
			continue
		}
		resolved, err := worker.ModelChoice{Model: *model}.Resolve(ctx, host)
		if err := cmp.Or(err, e.launch.CheckKey(model.Provider)); err != nil {
			return fmt.Errorf("for `escalate` or `review`: %w", err)
		}
		*model = resolved
	}
	return nil
}

// choiceOf is the model that a run asks for. An answer keeps the one that its question had.
func (e *Environment) choiceOf(r *run.Run) (worker.ModelChoice, error) {
	if r.Model != (run.Model{}) {
		return worker.ModelChoice{Model: r.Model}, nil
	} else if r.Kind == run.KindLead {
		return worker.ParseChoice(cmp.Or(r.ModelSpec, e.cfg.Team.Model, e.cfg.Model))
	}
	return worker.ParseChoice(r.ModelSpec)
}

func (e *Environment) resolveModel(ctx context.Context, host dsh.Host, r *run.Run) (run.Model, error) {
	choice, err := e.choiceOf(r)
	if err != nil {
		return run.Model{}, err
	}
	return choice.Resolve(ctx, host)
}

// placeForeign puts a run in the directory of a session that another tool made.
func (e *Environment) placeForeign(ctx context.Context, host dsh.Host, r *run.Run) error {
	dir, err := host.SessionDir(ctx, r.Session)
	if err != nil {
		return err
	}
	if r.Dir, err = home.Canonical(dir); err != nil {
		return run.Errorf(run.ResumeNotFound, "the directory of session %s is gone (%v); restore it", r.Session, err)
	}
	return e.place(r.Dir).Check()
}

// hintedModel is the spec for a run that names no model. It is empty where the settings or DSH's default apply.
// The role comes before the settings and must exist; the session's model comes after them, if DSH knows it.
func (e *Environment) hintedModel(ctx context.Context, hints api.ModelHints) (string, error) {
	choices := worker.Inherit(hints.Role[strings.LastIndexByte(hints.Role, ':')+1:], hints.Role, hints.RoleModel)
	switch {
	case hints.Role != "" && len(choices) == 0:
		return "", run.Errorf(run.InvalidModel,
			"the role modelRoles.dsh is %.200q, which names no model; write <provider>/<model>[:<effort>]", hints.Role)
	case hints.Role == "" && e.cfg.Model == "":
		choices = worker.Inherit(hints.Effort, hints.Session)
	}
	if len(choices) == 0 {
		return "", nil
	}
	if err := e.launch.CheckKey(""); err != nil {
		return "", err
	}
	host, release, err := e.Hosts.Acquire(ctx, e.launch, e.cfg.IdleExit)
	if err != nil {
		return "", err
	}
	defer release()
	spec, err := worker.FirstKnown(ctx, host, choices)
	switch {
	case !run.HasCode(err, run.ModelNotFound):
		return spec, err
	case hints.Role != "":
		return "", fmt.Errorf("the role modelRoles.dsh is %.200q: %w", hints.Role, err)
	}
	return "", nil
}

// Models asks the caller's DSH what it has.
func (e *Environment) Models(ctx context.Context) (catalog api.Catalog, _ error) {
	choice, err := worker.ParseChoice(e.cfg.Model)
	if err != nil {
		return catalog, err
	}
	host, release, err := e.Hosts.Acquire(ctx, e.launch, e.cfg.IdleExit)
	if err != nil {
		return catalog, err
	}
	defer release()
	if catalog.Models, err = host.Models(ctx); err != nil {
		return catalog, err
	}
	// A configured model that DSH lacks is why users come here, so the list must still appear.
	if model, err := choice.Resolve(ctx, host); err == nil {
		catalog.Default = model
	}
	return catalog, nil
}

// Warm boots the caller's DSH ahead of its first spawn, which reports whatever is wrong. It installs nothing.
func (e *Environment) Warm(ctx context.Context) {
	if e.launch.CheckKey("") != nil {
		return
	}
	if _, release, err := e.Hosts.Acquire(ctx, e.launch, e.cfg.IdleExit); err == nil {
		release()
	}
}
