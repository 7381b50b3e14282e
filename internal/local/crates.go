package local

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/toolchain"
)

// provides reports whether a run's worktree may get more than a checkout.
func provides(r run.Run) bool {
	return r.Merge.Setup != "" || len(r.Merge.Copy) > 0 ||
		slices.ContainsFunc(r.Checks(), func(c run.Check) bool { return strings.Contains(c.Command, "cargo ") })
}

// provideCrates builds a Rust project's dependencies in a worktree that no worker has been in. Cargo takes a build for fresh only
// with the CARGO_HOME that made it, so it runs in each worktree, and from the second on a wrapper copies what rustc would compile.
// If that fails, the worker builds them.
func (d directory) provideCrates(ctx context.Context, tree cleanTree, r run.Run, slot int) error {
	builds := cargoBuilds(tree.dir, r.Merge.Setup, r.Checks())
	if len(builds) == 0 || tree.has(toolchain.WrapperDir) {
		return nil
	}
	place := d.inWorktree(d.repo, tree.dir, tree.dir)
	if cache := place.BuildCache(); cache == "" || !toolchain.CanWrapRustc(tree.dir, cache) {
		return nil
	}
	key, err := d.cratesKey(ctx, tree, r.Merge.Check)
	if err != nil || key == "" {
		return context.Cause(ctx)
	}
	s := d.spares()
	d.report.Activity("building the dependencies")
	entry, first, err := s.find(ctx, tree.user, key)
	if err != nil {
		return err
	}
	defer func() { _ = git.RemoveAll(filepath.Join(tree.dir, toolchain.WrapperDir)) }() // what stays counts as provided
	settled := false
	if first {
		defer func() { s.finish(tree.user, entry, settled) }()
	} else if entry.dir == "" || s.restore(ctx, tree.user, entry, tree.dir) != nil {
		return context.Cause(ctx)
	}
	target, root, err := d.cargoTarget(ctx, place, slot, r.Merge.Limit)
	// Under another name, an ignored build would pass for files that only the worktree has.
	if root == "" || root == tree.dir && filepath.Base(target) != "target" || toolchain.WrapRustc(tree.dir) != nil {
		settled = err == nil
		return context.Cause(ctx)
	}
	passed := true
	for _, build := range builds {
		result, err := place.Run(ctx, d.Leashes, slot, toolchain.Wrapped(build, tree.dir, target), r.Merge.Limit, io.Discard)
		if err != nil || result.Final {
			settled = err == nil
			return context.Cause(ctx)
		}
		passed = passed && result.Failure == ""
	}
	if built, _ := os.ReadDir(filepath.Join(tree.dir, toolchain.BuiltCrates)); len(built) == 0 {
		settled = passed // a download may have failed
	} else if first {
		settled = s.save(ctx, entry, tree.dir, []string{toolchain.BuiltCrates}) == nil
	}
	return context.Cause(ctx)
}
