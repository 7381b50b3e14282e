package crew

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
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
	var r run.Run
	var lines []store.Line
	ofWorker := req.Run != "" && !req.Landing
	if ofWorker {
		r, err = cl.Find(req.Run)
	} else if lines, err = cl.waitingLines(ctx, req.Run); len(lines) == 0 {
		return diff, err
	}
	if err != nil {
		return diff, err
	}
	if ofWorker && r.Worktree == "" {
		snapshots, err := cl.crew.snapshots(cl.Env, r)
		if err == nil {
			diff.Diff, diff.Restore, err = snapshots.Diff(ctx, view)
		}
		return diff, err
	}
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	switch {
	case err != nil:
	case !ofWorker:
		diff.Diff, err = merge.DiffLines(ctx, repo, lines, view)
	default:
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

// waitingLines are the integration branches that a landing means: the named run's, else the director's own,
// else for the shell the project's only one.
func (cl *Client) waitingLines(ctx context.Context, name string) ([]store.Line, error) {
	st := cl.crew.store
	repo := cl.noticeLanded(ctx)
	lines, err := st.WaitingLines(cl.project)
	if err != nil {
		return nil, err
	}
	if name != "" {
		r, err := cl.Find(name)
		lines = slices.DeleteFunc(lines, func(l store.Line) bool {
			return !slices.ContainsFunc(l.Merges, func(m store.Merge) bool { return m.Worker == r.Worker })
		})
		if err == nil && len(lines) == 0 && r.State != run.Completed {
			err = run.Errorf(run.LandRefused, "%s is %s, and has no merged work; see it through first, or name another run", r.Name(), r.State)
		}
		return lines, err
	}
	active, err := st.ActiveOf(cl.Director)
	own := slices.DeleteFunc(slices.Clone(lines), func(l store.Line) bool {
		return !slices.ContainsFunc(active, func(r run.Run) bool { return r.Unlanded == l.Branch })
	})
	if len(own) > 0 || !strings.HasPrefix(cl.Director, shellPrefix) {
		return onCheckedOut(ctx, repo, own), err
	}
	if lines = onCheckedOut(ctx, repo, lines); len(lines) < 2 {
		return lines, err
	}
	var choices []string
	for _, l := range lines {
		choices = append(choices, fmt.Sprintf("%s (%s, on %s)", run.ShortID(l.Merges[0].Run), l.Merges[0].Name, l.Branch))
	}
	return nil, run.Errorf(run.InvalidRequest, "several directors have work here; name one of its runs: %s", strings.Join(choices, " or "))
}

// onCheckedOut narrows lines down to those for the branch that is checked out, if there are any.
func onCheckedOut(ctx context.Context, repo *git.Repo, lines []store.Line) []store.Line {
	if repo == nil || len(lines) < 2 {
		return lines
	}
	branch, _ := repo.Branch(ctx) // the landing reports what is wrong
	if here := slices.DeleteFunc(slices.Clone(lines), func(l store.Line) bool { return l.Onto != branch }); len(here) > 0 {
		return here
	}
	return lines
}

// noticeLanded takes off the board what the user has merged by hand. It returns the repository if it had to look.
// What goes wrong here is for a landing to report.
func (cl *Client) noticeLanded(ctx context.Context) *git.Repo {
	c := cl.crew
	if lines, _ := c.store.WaitingLines(cl.project); len(lines) == 0 {
		return nil
	}
	repo, err := c.openRepo(ctx, cl.Env, cl.project)
	if err == nil {
		if noticed, _ := c.yard.NoticeLanded(ctx, repo); noticed {
			c.changed.fire()
		}
	}
	return repo
}

// Collect removes the project's worktrees that hold nothing, and says why the others stay.
func (cl *Client) Collect(ctx context.Context) ([]merge.Swept, error) {
	cl.noticeLanded(ctx)
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "%s: %v; run this in the project to clean up", cl.project, err)
	}
	return cl.crew.collect(ctx, repo)
}

func (c *Crew) collect(ctx context.Context, repo *git.Repo) ([]merge.Swept, error) {
	return c.yard.Collect(ctx, repo, func(worker string) string {
		if newest, err := c.newestOf([]string{worker}); err == nil && unfinished(newest[0]) {
			return "its worker is " + string(newest[0].State)
		}
		return ""
	})
}
