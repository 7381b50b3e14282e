package service

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"troupe/internal/api"
	"troupe/internal/directors"
	"troupe/internal/git"
	"troupe/internal/run"
)

// The requests that are about the daemon's own machine, and that no node takes part in.

func (s *Service) models(cl *directors.Client, ctx context.Context, _ api.None) (api.Catalog, error) {
	env, err := s.machine.Environment(cl.Caller, cl.Project)
	if err != nil {
		return api.Catalog{}, err
	}
	return env.Models(ctx)
}

func (s *Service) warm(cl *directors.Client, ctx context.Context, _ api.None) (api.None, error) {
	if env, err := s.machine.Environment(cl.Caller, cl.Project); err == nil { // the first spawn reports what is wrong
		env.Warm(ctx)
	}
	return api.None{}, nil
}

func (s *Service) saveResult(cl *directors.Client, _ context.Context, name string) (string, error) {
	r, err := cl.Use(name, run.InvalidRequest)
	if err != nil {
		return "", err
	}
	envelope, err := s.Engine.Store.Envelope(r.ID)
	if err != nil {
		return "", err
	}
	return s.machine.SaveResult(r.ID, envelope.Body())
}

func (s *Service) gc(cl *directors.Client, ctx context.Context, req api.GCRequest) ([]api.Swept, error) {
	var only run.Run
	if req.Run != "" {
		var err error
		if only, err = cl.Use(req.Run, run.InvalidRequest); err != nil {
			return nil, err
		}
	}
	if _, _, err := s.Engine.Unlanded(ctx, cl.Origin); err != nil { // what the user has merged by hand can go too
		return nil, err
	}
	env, _ := s.machine.Environment(cl.Caller, cl.Project) // git needs no settings
	swept, err := env.SweepAll(ctx, func(worker string) bool { return req.Force && (req.Run == "" || worker == only.Worker) })
	return swept, errors.Join(err, s.machine.Prune(ctx))
}

func (s *Service) diff(cl *directors.Client, ctx context.Context, req api.DiffRequest) (changes api.Changes, err error) {
	view := git.View{Limit: min(req.Limit, api.MaxPatch), Binary: req.Binary}
	if view.Path, err = fromRoot(cl, req.Path); err != nil {
		return changes, err
	}
	env, _ := s.machine.Environment(cl.Caller, cl.Project) // git needs no settings
	var diff git.Diff
	if req.Run == "" || req.Landing {
		branches, err := cl.ToLand(ctx, req.Run)
		if err == nil {
			diff, err = env.DiffBranches(ctx, branches, view)
		}
		changes = changesOf(diff, "")
		for i := 0; i < len(branches) && len(branches) > 1; i++ {
			changes.Targets = append(changes.Targets, branches[i].Target())
		}
		return changes, err
	}
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err != nil {
		return changes, err
	}
	diff, restore, err := env.DiffRun(ctx, r, view)
	if err == nil && r.Kind == run.KindLead && len(diff.Files) == 0 { // it did not work solo
		req.Landing = true
		return s.diff(cl, ctx, req)
	}
	return changesOf(diff, restore), err
}

func changesOf(diff git.Diff, restore string) api.Changes {
	changes := api.Changes{Patch: diff.Patch, Size: diff.Size, Restore: restore}
	for _, file := range diff.Files {
		changes.Files = append(changes.Files, api.FileStat(file))
	}
	return changes
}

func fromRoot(cl *directors.Client, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	whole := path
	if !filepath.IsAbs(path) {
		whole = filepath.Join(cl.Caller.Dir, path)
	}
	if within, err := filepath.Rel(cl.Project, whole); err == nil && filepath.IsLocal(within) && !strings.ContainsRune(within, 0) {
		return within, nil
	}
	return "", run.Errorf(run.InvalidRequest, "%.200q is outside the project %s; name a file or a directory in it", path, cl.Project)
}
