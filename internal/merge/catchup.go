package merge

import (
	"context"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// CatchUp merges the integration branch into the worktree, whose work must all be committed.
func (j *Job) CatchUp(ctx context.Context) (Briefing, error) {
	repo, b := j.site.Repo, Briefing{Base: j.record.Base, Before: j.head}
	tip, err := j.tip(ctx)
	if err != nil || tip == j.record.Base {
		return b, err
	}
	merged, err := repo.Replay(ctx, j.record.Base, j.head, tip)
	if err != nil {
		return b, err
	}
	record, message, parents := j.record, "Bring in the integration branch", []string{j.head, tip}
	if !merged.Clean {
		message, parents = "Begin a repair, with conflicts", parents[:1]
		b.Conflict = &Fault{Code: run.MergeConflict, Paths: merged.Conflicts, Reasons: merged.Reasons}
		record.Joining, record.Conflicts = true, map[string]string{}
		for _, path := range merged.Conflicts {
			if record.Conflicts[path], err = repo.Resolve(ctx, merged.Tree+":"+path); err != nil {
				return b, err
			}
		}
		// Until the repair is committed as a merge, nothing else need reach the tip.
		if err := repo.SetRef(ctx, baseRef(record), tip); err != nil {
			return b, err
		}
	}
	old, err := repo.Tree(ctx, j.head)
	if err != nil {
		return b, err
	}
	if record.Loading, err = repo.Commit(ctx, merged.Tree, message, parents...); err != nil {
		return b, err
	}
	b.Moved, b.Base = old != merged.Tree, tip
	record.Base, record.Ready = tip, record.Ready && !b.Moved
	w, err := repo.Worktree(j.Dir())
	if err != nil {
		return b, err
	}
	if err := j.yard.store.SaveWorktree(record, true); err != nil {
		return b, err
	}
	j.record = record
	return b, j.finishLoading(ctx, w)
}

func (j *Job) finishLoading(ctx context.Context, w *git.Worktree) error {
	commit := j.record.Loading
	if commit == "" {
		return nil
	}
	if err := j.load(ctx, w, commit); err != nil {
		return err
	}
	if err := j.site.Repo.SetRef(ctx, git.Heads+j.record.Branch, commit); err != nil {
		return err
	}
	j.head, j.record.Loading = commit, ""
	return j.yard.store.SaveWorktree(j.record, true)
}

// tip is where the job's work should start: the integration branch, brought up to date with the user's.
func (j *Job) tip(ctx context.Context) (string, error) {
	line, err := j.yard.line(j.run.Project, j.plan)
	if err != nil {
		return "", err
	}
	w := &lineWork{line: line}
	if w.head, err = j.site.Repo.Resolve(ctx, git.Heads+line.Onto); err != nil || w.head != "" && !w.behind() {
		return w.tip(), err // with nothing to replay, there is no need to wait for a check
	}
	q := j.yard.queue(j.site.Repo)
	j.site.Tell("waiting for the integration branch to catch up with " + line.Onto)
	if err := q.take(ctx); err != nil {
		return "", err
	}
	defer q.release()
	if w, err = j.yard.workOn(ctx, j.site, j.plan); err != nil {
		return "", err
	}
	stale, err := w.refresh(ctx)
	j.noteStale(w.line, stale)
	return w.tip(), err
}

// republish moves the ref that a crash has left behind the job's merge, before an outcome names it.
func (j *Job) republish(ctx context.Context) error {
	line, err := j.yard.line(j.run.Project, j.plan)
	if err != nil || !hasWorker(line.Merges, j.run.Worker) {
		return err
	}
	lasting, q := context.WithoutCancel(ctx), j.yard.queue(j.site.Repo)
	at, err := j.site.Repo.Resolve(lasting, git.Heads+line.Branch)
	if err != nil || at == line.Tip() || !q.tryTake() && q.take(ctx) != nil {
		return err // a run that is stopped leaves it to the next in the queue
	}
	defer q.release()
	_, err = j.yard.workOn(lasting, j.site, j.plan)
	return err
}

func (j *Job) noteStale(line store.Line, stale *Fault) {
	if stale != nil {
		j.note("%s lacks the newest commits of %s, and cannot land yet: with them %s", line.Branch, line.Onto, stale.Cause())
	}
}

// Lacks reports whether the worktree is without a worker's landed work, as it is while a squash waits for its commit.
func (j *Job) Lacks(ctx context.Context, worker string) (bool, error) {
	merges, err := j.yard.store.MergesOf(worker)
	if err != nil || len(merges) == 0 || merges[len(merges)-1].Fate != store.Landed {
		return false, err
	}
	last := merges[len(merges)-1]
	has, sure, _ := j.site.contains(ctx, j.record.Base, last.Parent, last.Commit) // git may have pruned an old commit
	return sure && !has, nil
}
