package local

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/toolchain"
	"troupe/internal/worker"
)

// cargoBuilds are those of the first check at the root that has any.
func cargoBuilds(dir, setup string, checks []run.Check) (builds []string) {
	for _, check := range checks {
		if filepath.Clean(check.Dir) == "." && len(builds) == 0 {
			builds = toolchain.CargoBuilds(dir, setup, check.Command)
		}
	}
	return builds
}

// cratesKey is empty if what decides the dependencies' build is not known.
func (e *Environment) cratesKey(ctx context.Context, tree cleanTree, check string) (string, error) {
	manifests, err := tree.Tracked(ctx, "Cargo.toml")
	if err != nil {
		return "", err
	}
	known, key := e.keyOf(tree, check, toolchain.Install{Inputs: append(manifests, toolchain.CargoSettings...), Programs: []string{"cargo", "rustc"}})
	if !known {
		return "", nil
	}
	return key, nil
}

// cargoTarget is where cargo builds, and root the tree or the cache that has it. They are empty unless that is new, and goes with the tree's files.
func (e *Environment) cargoTarget(ctx context.Context, place worker.Place, slot int, limit time.Duration) (target, root string, _ error) {
	var metadata strings.Builder
	if _, err := place.Run(ctx, e.Leashes, slot, toolchain.CargoMetadata, limit, &metadata); err != nil {
		return "", "", err
	}
	target, root = toolchain.CargoTarget(metadata.String()), place.Dir
	if cache := place.BuildCache(); cache != "" && toolchain.IsCargoTarget(cache, target) {
		root = cache
	} else if filepath.Dir(target) != root {
		return "", "", nil
	}
	if exists(target) {
		return "", "", nil
	}
	return target, root, nil
}

// provideCrates gives the checks' tree a Rust project's dependencies, built. They are built once, with stubs in place of the
// project's code, so that none of that is among them or has touched them. Cargo itself decides whether they still fit.
func (t *checker) provideCrates(ctx context.Context, v node.Verification) error {
	builds := cargoBuilds(t.dir, v.Rules.Setup, v.Checks)
	if len(builds) == 0 {
		return nil
	}
	key, err := t.cratesKey(ctx, t.tree, v.Rules.Check)
	if err != nil || key == "" {
		return err
	}
	s := t.spares()
	entry, first, err := s.find(ctx, t.tree.user, key)
	if first {
		var settled bool
		func() {
			defer func() { s.finish(t.tree.user, entry, settled) }()
			settled, err = t.buildCrates(ctx, v, builds, entry)
		}()
		err = cmp.Or(err, t.clean(ctx, v))
	}
	if err == nil && entry.dir != "" {
		_ = s.restore(ctx, t.tree.user, entry, entry.root) // without them, the check builds them
	}
	return err
}

// buildCrates leaves the tree unfit for a check. A build that fails is for the check to report.
func (t *checker) buildCrates(ctx context.Context, v node.Verification, builds []string, entry *saved) (settled bool, _ error) {
	t.report.Activity("building the dependencies")
	place := t.placeIn("")
	target, root, err := t.cargoTarget(ctx, place, v.Slot, v.Rules.Limit)
	if root == "" {
		return err == nil, err
	}
	sources, err := t.tree.Tracked(ctx, "*.rs")
	if err != nil {
		return false, err
	} else if toolchain.StubRust(t.dir, sources) != nil {
		return true, nil
	}
	passed := true
	for _, build := range builds {
		result, err := place.Run(ctx, t.Leashes, v.Slot, build, v.Rules.Limit, io.Discard)
		if err != nil || result.Final {
			return err == nil, err
		}
		passed = passed && result.Failure == ""
	}
	paths := toolchain.CargoDependencies(t.dir, target)
	if len(paths) == 0 {
		return passed, nil // a download may have failed
	}
	inRoot, err := filepath.Rel(root, target)
	if err != nil {
		return false, err
	}
	for i, path := range paths {
		paths[i] = filepath.Join(inRoot, path)
	}
	if t.spares().save(ctx, entry, root, paths) != nil {
		return false, nil
	}
	entry.root, entry.paths = root, []string{inRoot}
	return true, nil
}
