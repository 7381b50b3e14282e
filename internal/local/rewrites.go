package local

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"troupe/internal/git"
	"troupe/internal/lazy"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// rewrite is what a setup or a check has made of a tracked file.
type rewrite struct {
	// content identifies the bytes that were left.
	content string
	// by is the first command to change the file, and how it went.
	by run.Fault
}

// lockfile matches what an install derives from a manifest, and would derive again after the merge.
var lockfile = lazy.Regexp(`\.lock(b|file)?$|[-.]lock\.(json|yaml)$|^npm-shrinkwrap\.json$|^go(\.work)?\.sum$`)

// judgeRewrites fails a commit that passed only as its setup or checks rewrote it, since it would merge without that.
// Harmless are a file that the project's commands rewrite just so without the work, and one that differs on every run.
func (t *checker) judgeRewrites(ctx context.Context, v node.Verification, rewrites map[string]rewrite) (*run.Fault, error) {
	if len(rewrites) == 0 {
		return nil, nil
	}
	ended := time.Now()
	changes, err := t.repo.Changes(ctx, v.Base, v.Commit)
	if err != nil {
		return nil, err
	}
	changed := git.Paths(changes)
	untouched := func(file string) bool { return !slices.Contains(changed, file) }
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(rewrites)), func(file string) bool {
		return untouched(file) && lockfile().MatchString(path.Base(file))
	})
	// What a run's own check rewrites is what it asks the worker to write.
	mayBeUsual := func(file string) bool {
		by := rewrites[file].by
		return untouched(file) && (by.Code == run.SetupFailed || by.Command == run.Check{Command: v.Rules.Check})
	}
	if len(changes) == 0 {
		files = slices.DeleteFunc(files, mayBeUsual)
	} else if slices.ContainsFunc(files, mayBeUsual) {
		usual, err := t.rewritesOfBase(ctx, v)
		if err != nil {
			return nil, err
		}
		files = slices.DeleteFunc(files, func(file string) bool { return mayBeUsual(file) && usual[file].content == rewrites[file].content })
	}
	if len(files) == 0 {
		return nil, nil
	}

	// A time in seconds must have moved on, and the commit's id changed, to show as a difference.
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(time.Until(ended.Add(time.Second))):
	}
	if v.Commit, err = t.repo.Commit(ctx, v.Commit+"^{tree}", "The same files again", v.Commit); err != nil {
		return nil, err
	}
	verdict, again, err := t.run(ctx, v)
	if err != nil || verdict.Fault != nil {
		return verdict.Fault, err
	}
	files = slices.DeleteFunc(files, func(file string) bool { return again[file].content != rewrites[file].content })
	if len(files) == 0 {
		return nil, nil
	}
	fault := rewrites[files[0]].by
	fault.Result.Failure = "rewrote " + render.List(files) + ", so what passed is not what would merge (run it, and keep what it writes)"
	fault.Result.Final = true
	return &fault, nil
}

// rewritesOfBase are what the setup and the checks rewrite in the user's own commit.
func (t *checker) rewritesOfBase(ctx context.Context, v node.Verification) (map[string]rewrite, error) {
	type answer struct {
		question string
		files    map[string]rewrite
	}
	question := fmt.Sprint(v.Base, v.Rules, v.Checks)
	if last, ok := t.baseRewrites.Load(t.dir); ok && last.(answer).question == question {
		return last.(answer).files, nil
	}
	v.Commit = v.Base
	_, rewrites, err := t.run(ctx, v)
	if err != nil {
		return nil, err
	}
	t.baseRewrites.Store(t.dir, answer{question, rewrites})
	return rewrites, nil
}
