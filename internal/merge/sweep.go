package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Swept is what became of a worktree.
type Swept struct {
	Name string `json:"name"`
	Dir  string `json:"dir"`
	// Kept is why it stays, and empty if it was removed.
	Kept string `json:"kept,omitempty"`
}

// Line says so.
func (s Swept) Line() string {
	if s.Kept == "" {
		return fmt.Sprintf("removed %s (%s)", s.Name, s.Dir)
	}
	return fmt.Sprintf("kept %s (%s): %s", s.Name, s.Dir, s.Kept)
}

// Collect removes those of a project's worktrees that hold nothing, unless needed gives a reason to keep one.
// It also lists those of projects that have gone, which nothing else would.
func (y *Yard) Collect(ctx context.Context, repo *git.Repo, needed func(worker string) string) ([]Swept, error) {
	records, err := y.store.Worktrees()
	if err != nil {
		return nil, err
	}
	swept := []Swept{}
	for _, record := range records {
		s := Swept{Name: record.Name, Dir: record.Dir}
		switch {
		case record.Project == repo.Root:
			if s.Kept = needed(record.Worker); s.Kept == "" {
				s.Kept = y.sweep(ctx, repo, record.Worker)
			}
		case exists(record.Project) || !exists(record.Dir):
			continue
		default:
			s.Kept = fmt.Sprintf("its project %s is gone, so this may be the only copy; delete it by hand", record.Project)
		}
		swept = append(swept, s)
	}
	if q := y.queue(repo); q.tryTake() {
		defer q.release()
		return swept, y.removeIdleQueue(ctx, repo)
	}
	return swept, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// NoticeLanded catches up with a user who has merged an integration branch by hand. It never waits for a check.
func (y *Yard) NoticeLanded(ctx context.Context, repo *git.Repo) (noticed bool, _ error) {
	q := y.queue(repo)
	if !q.tryTake() {
		return false, nil
	}
	defer q.release()
	lines, err := y.store.WaitingLines(repo.Root)
	for _, line := range lines {
		w, err := y.workOn(ctx, Site{Repo: repo}, Plan{Line: line.ID})
		if err != nil {
			return noticed, err
		}
		noticed = noticed || len(w.line.Merges) < len(line.Merges)
	}
	return noticed, err
}

// removeIdleQueue needs the queue's turn.
func (y *Yard) removeIdleQueue(ctx context.Context, repo *git.Repo) error {
	if lines, err := y.store.WaitingLines(repo.Root); err != nil || len(lines) > 0 {
		return err
	}
	return repo.RemoveWorktree(ctx, y.queueDir(repo.Root))
}

// sweep removes a worker's worktree and branch, or says why they stay.
func (y *Yard) sweep(ctx context.Context, repo *git.Repo, worker string) (kept string) {
	release, busy := y.tryHold(worker)
	if busy != nil {
		return "its worker is at work"
	}
	defer release()
	record, err := y.store.Worktree(worker)
	if errors.Is(err, store.ErrNotFound) {
		return ""
	}
	var head string
	if err == nil {
		head, kept, err = y.holdings(ctx, repo, record)
	}
	if err == nil && kept == "" {
		err = y.remove(ctx, repo, record, head)
	}
	if err != nil {
		return err.Error()
	}
	return kept
}

func hasWorker(merges []store.Merge, worker string) bool {
	return slices.ContainsFunc(merges, func(m store.Merge) bool { return m.Worker == worker && m.Fate == store.Waiting })
}

// unmerged is a worker's branch, if it still has one, and the work there that is not merged.
func unmerged(ctx context.Context, repo *git.Repo, record store.Worktree) (head string, _ []git.Change, err error) {
	if head = record.Loading; head == "" {
		head, err = repo.Resolve(ctx, git.Heads+record.Branch)
	}
	if err != nil || head == "" {
		return "", nil, err
	}
	changes, err := repo.Changes(ctx, record.Base, head)
	return head, changes, err
}

// holdings says what would be lost with a worktree and its branch.
func (y *Yard) holdings(ctx context.Context, repo *git.Repo, record store.Worktree) (head, reason string, _ error) {
	merges, err := y.store.MergesOf(record.Worker)
	if err != nil || hasWorker(merges, record.Worker) {
		return "", "its work is merged, and has not landed", err
	}
	head, changes, err := unmerged(ctx, repo, record)
	if err != nil || len(changes) > 0 || record.Joining {
		return "", fmt.Sprintf("it has unmerged work on %s; resume it or drop it", record.Branch), err
	}
	if _, checkedOut, err := repo.Inspect(ctx, record.Branch); err != nil || checkedOut != "" && checkedOut != record.Dir {
		return "", "its branch is checked out in " + checkedOut, err
	}
	if !record.Made || !exists(record.Dir) {
		return head, "", nil
	}
	w, err := repo.Worktree(record.Dir)
	if err != nil {
		return "", "it is no longer a worktree of this project; delete it by hand", nil
	}
	staged, err := w.Peek(ctx, none)
	if err != nil {
		return "", "", err
	}
	edited, err := w.EditedSubmodules(ctx, isProvided(record))
	if err != nil {
		return "", "", err
	}
	indexed, err := repo.Changes(ctx, cmp.Or(head, record.Base), staged.Tree)
	if files := slices.Concat(git.Paths(indexed), changedSince(record.Provided, looseFiles(record.Dir, staged)), edited); len(files) > 0 {
		return "", fmt.Sprintf("no commit has its %s; move or delete that", run.List(files)), err
	}
	return head, "", err
}

func (y *Yard) remove(ctx context.Context, repo *git.Repo, record store.Worktree, head string) error {
	// The user may have merged the work by hand only to try it, and have gone back since.
	merges, err := y.store.MergesOf(record.Worker)
	if last := len(merges) - 1; last >= 0 && head != "" && merges[last].Fate == store.Landed {
		if refs, _ := repo.RefsReaching(ctx, merges[last].Commit); !slices.ContainsFunc(refs, isLasting) {
			err = repo.SetRef(ctx, keptRef("unlanded", record.Name, head), head)
		}
	}
	if err != nil {
		return err
	}
	// Should this stop halfway, what is left must not be taken for a worker's deletions.
	record.Made = false
	if err := y.store.SaveWorktree(record, true); err != nil {
		return err
	}
	if err := repo.RemoveWorktree(ctx, record.Dir); err != nil {
		return err
	}
	if err := repo.DeleteRefs(ctx, map[string]string{git.Heads + record.Branch: head, baseRef(record): ""}); err != nil {
		return err
	}
	return y.store.ForgetWorktree(record.Worker)
}
