package crew

import (
	"context"
	"path/filepath"
	"strings"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
)

// MaxPatch is the most of a patch that a diff has.
const MaxPatch = 32 << 20

// DiffRequest asks what a worker has changed, or without Run what would land.
type DiffRequest struct {
	Run string `json:"run,omitempty"`
	// Landing widens Run to all that would land with it.
	Landing bool `json:"landing,omitempty"`
	// Path is from the caller's directory.
	Path   string `json:"path,omitempty"`
	Limit  int    `json:"limit"`
	Binary bool   `json:"binary,omitempty"`
}

// Diff is changes, and for those in the user's own files a command that brings one back.
type Diff struct {
	git.Diff
	Restore string `json:"restore,omitempty"`
}

// Diff shows changes.
func (cl *Client) Diff(ctx context.Context, req DiffRequest) (diff Diff, err error) {
	view := git.View{Limit: min(req.Limit, MaxPatch), Binary: req.Binary}
	if view.Path, err = cl.fromRoot(req.Path); err != nil {
		return diff, err
	}
	if req.Run == "" || req.Landing {
		return cl.diffLanding(ctx, req.Run, view)
	}
	return cl.diffWorker(ctx, req.Run, view)
}

func (cl *Client) diffLanding(ctx context.Context, name string, view git.View) (diff Diff, _ error) {
	lines, err := cl.waitingLines(ctx, name)
	if err != nil || len(lines) == 0 {
		return diff, err
	}
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	if err == nil {
		diff.Diff, err = merge.DiffLines(ctx, repo, lines, view)
	}
	return diff, err
}

func (cl *Client) diffWorker(ctx context.Context, name string, view git.View) (diff Diff, _ error) {
	r, err := cl.Find(name)
	if err != nil {
		return diff, err
	}
	if r.Worktree == "" {
		snapshots, err := cl.crew.snapshots(cl.Env, r)
		if err == nil {
			diff.Diff, diff.Restore, err = snapshots.Diff(ctx, view)
		}
		return diff, err
	}
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	if err == nil {
		diff.Diff, err = cl.crew.yard.DiffWorker(ctx, repo, r.Worker, view)
	}
	return diff, err
}

func (cl *Client) fromRoot(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	whole := path
	if !filepath.IsAbs(path) {
		whole = filepath.Join(cl.Dir, path)
	}
	if within, err := filepath.Rel(cl.project, whole); err == nil && filepath.IsLocal(within) && !strings.ContainsRune(within, 0) {
		return within, nil
	}
	return "", run.Errorf(run.InvalidRequest, "%.200q is outside the project %s; name a file or a directory in it", path, cl.project)
}
