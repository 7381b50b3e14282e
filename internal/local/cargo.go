package local

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"troupe/internal/node"
	"troupe/internal/toolchain"
)

// provideCrates gives the checks' tree a Rust project's dependencies, built. They are built once, with stubs in place of the
// project's code, so that none of that is among them or has touched them. Cargo itself decides whether they still fit.
func (t *checker) provideCrates(ctx context.Context, v node.Verification) error {
	var builds []string
	for _, check := range v.Checks {
		if filepath.Clean(check.Dir) == "." && len(builds) == 0 {
			builds = toolchain.CargoBuilds(t.dir, v.Rules.Setup, check.Command)
		}
	}
	if len(builds) == 0 {
		return nil
	}
	manifests, err := t.tree.Tracked(ctx, "Cargo.toml")
	if err != nil {
		return err
	}
	known, key := t.keyOf(t.tree, v.Rules.Check, toolchain.Install{Inputs: append(manifests, toolchain.CargoSettings...), Programs: []string{"cargo", "rustc"}})
	if !known {
		return nil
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
	var metadata strings.Builder
	if _, err := place.Run(ctx, t.Leashes, v.Slot, toolchain.CargoMetadata, v.Rules.Limit, &metadata); err != nil {
		return false, err
	}
	// The stubs may be built only where the next cleaning removes them.
	target, root := toolchain.CargoTarget(metadata.String()), t.dir
	if cache := place.BuildCache(); cache != "" && toolchain.IsCargoTarget(cache, target) {
		root = cache
	} else if filepath.Dir(target) != root {
		return true, nil
	}
	if exists(target) {
		return true, nil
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
