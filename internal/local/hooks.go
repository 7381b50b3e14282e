package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"troupe/internal/git"
	"troupe/internal/githooks"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

func (w *worktree) RunHooks(ctx context.Context, work node.Commit, slot int) (node.Commit, error) {
	work.Alone = "" // no hook sees that
	tree, err := w.repo.Tree(ctx, work.Head)
	if err != nil {
		return work, err
	} else if w.record.Hooked == w.hookKey(tree) { // as after a review, which a hook that writes the time would void again and again
		work.Message = w.record.HookedMessage
		return work, nil
	}
	hooks, err := githooks.Of(ctx, w.repo)
	if err != nil {
		return work, err
	} else if len(hooks.Names) == 0 {
		w.report.Note("`hooks` is on, but your checkout has no pre-commit or commit-msg hook installed, so none ran")
		return work, nil
	}
	if run.IsUncommitted(w.run.Merge.Integration) { // it lands with no message
		hooks.Names = slices.DeleteFunc(hooks.Names, func(name string) bool { return name == githooks.CommitMsg })
	}
	t := &checker{Environment: w.Environment, repo: w.repo, dir: w.checkDir(w.project), report: w.report}
	w.report.Activity("waiting to run the hooks")
	release, err := w.locks.take(ctx, t.dir)
	if err != nil {
		return work, err
	}
	defer release()
	inCheckTree := store.Worktree{Dir: t.dir, Project: w.project}
	staging, err := w.stagingFor(w.run, inCheckTree, nil)
	if err != nil {
		return work, err
	}
	screen := w.screenFor(w.run, inCheckTree, staging)
	provided := func(file string) bool {
		_, written := w.record.Provided[file]
		return written || slices.Contains(w.record.Copied, file)
	}
	commit := hookRun{
		provided: provided, screen: screen,
		checker: t, hooks: hooks, branch: w.run.Merge.Onto, messages: w.change.Choices(),
		v: node.Verification{Commit: work.Head, Base: work.Base, Rules: w.run.Merge.Rules, Slot: slot},
	}
	passed, fault, err := commit.run(ctx)
	if err == nil && fault != nil {
		fault.Blameless, err = commit.failsWithout(ctx, fault)
		fault.FailsWithout = fault.Blameless
	} else if err == nil && !w.run.EditTests && !w.run.Merge.EditTests {
		commit.messages = []string{passed.chosen}
		fault, err = w.runHooksAsTheyWere(ctx, commit, passed.tree)
	}
	switch {
	case err != nil:
		return work, err
	case fault != nil && fault.Hook == githooks.CommitMsg && !fault.Blameless && w.change.Given() != "":
		return work, fault.Explain("%s. The work is kept on the branch %s; resume the run with another message", work.Branch)
	case fault != nil:
		work.Conflict = fault
		return work, nil
	}
	for _, group := range byReason(screen.leftOut) {
		w.report.Note(fmt.Sprintf("left out, though the pre-commit hook staged it: %s (%s)", &group.Files, group.Reason))
	}
	w.record.Hooked, w.record.HookedMessage = w.hookKey(passed.tree), passed.message
	err = w.keepRewrites(ctx, passed.tree)
	work.Head, work.Message = w.head, passed.message
	return work, cmp.Or(err, w.Store.SaveWorktree(w.record, false))
}

// hookKey is the same for work that the hooks would see in the same way.
func (w *worktree) hookKey(tree string) string {
	return run.Digest(w.run.ID, w.record.Base, tree, fmt.Sprint(w.change.Runs), w.change.Earlier)
}

// runHooksAsTheyWere keeps work from passing thanks to its edits, or those of other unlanded work, to what the hooks run.
func (w *worktree) runHooksAsTheyWere(ctx context.Context, commit hookRun, tree string) (*run.Fault, error) {
	users, err := w.usersCommit(ctx)
	if err != nil {
		return nil, err
	}
	head, err := w.repo.Commit(ctx, tree, "The change as the hooks left it", commit.v.Base)
	if err != nil {
		return nil, err
	}
	edits, err := commit.hooks.EditsIn(ctx, w.repo, users, head)
	if err != nil || len(edits.Files()) == 0 {
		return nil, err
	}
	if tree, err = w.repo.Revise(ctx, head, users, edits.Whole, edits.Partial); err != nil {
		return nil, err
	}
	if commit.v.Commit, err = w.repo.Commit(ctx, tree, "The change without its edits to the hooks", commit.v.Base); err != nil {
		return nil, err
	}
	_, fault, err := commit.run(ctx)
	if fault != nil {
		fault.Result.Failure += " without the edits to " + render.List(edits.Files())
		fault.Result.Hint = "if those edits are meant, resume the run with --edit-tests"
	}
	return fault, err
}

// usersCommit is the newest commit under the work that no worker made, or that has landed.
func (w *worktree) usersCommit(ctx context.Context) (string, error) {
	if w.run.Merge.Uncommitted() { // the commit of their files is on no branch of theirs
		waiting, _ := w.Store.Integration(w.run.Merge.Integration) // it is stored with its first merge
		return cmp.Or(waiting.Base(), w.record.Base), nil
	}
	onto, err := w.repo.Resolve(ctx, git.Heads+w.run.Merge.Onto)
	if err != nil || onto == "" {
		return w.record.Base, err
	}
	return w.repo.MergeBase(ctx, onto, w.record.Base)
}

// keepRewrites puts what the hooks made of the files on the worker's branch, so that the checks and a follow-up see it.
func (w *worktree) keepRewrites(ctx context.Context, tree string) error {
	changes, err := w.repo.Changes(ctx, w.head, tree)
	if err != nil || len(changes) == 0 {
		return err
	}
	if w.record.Loading, err = w.repo.Commit(ctx, tree, "Keep what the pre-commit hook wrote", w.head); err != nil {
		return err
	}
	if err := w.Store.SaveWorktree(w.record, true); err != nil {
		return err
	}
	w.report.Note("the pre-commit hook rewrote " + render.List(git.Paths(changes)))
	return w.finishLoading(ctx)
}

// failsWithout reports whether a failure has nothing to do with the work, as when a hook's program is missing.
func (h hookRun) failsWithout(ctx context.Context, fault *run.Fault) (bool, error) {
	if fault.Hook == githooks.CommitMsg {
		return strings.HasSuffix(fault.Result.Failure, fmt.Sprint("exited with ", notFound)), nil
	}
	h.v.Commit, h.messages = h.v.Base, nil
	_, without, err := h.run(ctx)
	words := func(f *run.Fault) string {
		return f.Result.Failure + strings.Join(strings.FieldsFunc(f.Result.Output, unicode.IsDigit), "")
	}
	return without != nil && words(without) == words(fault), err
}
