package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/toolchain"
)

// cleanTree is a worktree that has only a commit's files, and the copied ones.
type cleanTree struct {
	*git.Worktree
	user   user
	dir    string
	copied []string
}

// install gives a clean tree what its setup would. A plain install is run once for the same manifests, and copied from then on.
// setUp runs the setup, and reports whether it passed.
func (e *Environment) install(ctx context.Context, tree cleanTree, setup string, setUp func() bool) error {
	plain, key := e.plainInstall(ctx, tree, setup)
	if key == "" {
		setUp()
		return nil
	}
	s := e.spares()
	entry, first, err := s.find(ctx, tree.user, key)
	if err != nil {
		return err
	} else if !first {
		if entry.dir == "" || s.restore(ctx, tree.user, entry, tree.dir) != nil {
			setUp()
		}
		return nil
	}
	settled := false
	defer func() { s.finish(tree.user, entry, settled) }()
	before, beforeErr := tree.uncommitted(ctx)
	if !setUp() {
		return nil
	}
	after, afterErr := tree.uncommitted(ctx)
	if beforeErr != nil || afterErr != nil {
		return nil
	}
	_, keyAfter := e.keyOf(tree, setup, plain)
	wroteElsewhere := keyAfter != key || slices.ContainsFunc(after, func(path string) bool { return !plain.Wrote(path) && !slices.Contains(before, path) })
	// The checks' tree is always in one place, so what is saved for it may name its path.
	if wroteElsewhere || !plain.Reusable(tree.dir, !tree.user.checks) {
		settled = true
		return nil
	}
	written := slices.DeleteFunc(slices.Clone(plain.Outputs), func(output string) bool { return !tree.has(output) })
	settled = s.save(ctx, entry, tree.dir, written) == nil
	return nil
}

// plainInstall has an empty key if the setup must be run.
func (e *Environment) plainInstall(ctx context.Context, tree cleanTree, setup string) (_ toolchain.Install, key string) {
	plain, ok := toolchain.PlainInstall(setup, tree.dir, func(name string) ([]string, error) { return tree.Tracked(ctx, name) })
	// A virtualenv has its own path in it, so workers would wait for a copy that they cannot use.
	if !ok || slices.ContainsFunc(plain.Outputs, tree.has) || !tree.user.checks && slices.Contains(plain.Outputs, ".venv") {
		return plain, ""
	}
	if known, key := e.keyOf(tree, setup, plain); known {
		return plain, key
	}
	return plain, ""
}

// keyOf digests all that decides what a command installs. That is not known if it runs a program of the project's own.
func (e *Environment) keyOf(tree cleanTree, command string, install toolchain.Install) (known bool, key string) {
	env := e.launch.Environment()
	parts := append(env.List(), command, fmt.Sprint(e.cfg.Sandbox, e.cfg.Writable, e.cfg.PassEnv))
	parts = append(parts, install.Modules...)
	for _, name := range install.Inputs {
		parts = append(parts, name, digestFile(filepath.Join(tree.dir, name)))
	}
	for _, name := range tree.copied {
		parts = append(parts, name, digestFile(filepath.Join(e.project, name)))
	}
	for _, file := range toolchain.InstallSettings(env.List()) {
		parts = append(parts, digestFile(file))
	}
	known = !slices.ContainsFunc(filepath.SplitList(env["PATH"]), func(dir string) bool {
		dir = strings.TrimPrefix(dir, e.project+"/") // a command finds that in its own tree
		return !filepath.IsAbs(dir) && slices.ContainsFunc(install.Programs, func(name string) bool { return tree.has(filepath.Join(dir, name)) })
	})
	for _, name := range install.Programs {
		program := env.LookPath(name, "/")
		resolved, _ := filepath.EvalSymlinks(program) // a missing program fails the setup
		parts = append(parts, resolved, stamp(resolved))
		known = known && (program == "" || !home.Contains(e.project, program))
	}
	return known, run.Digest(parts...)
}

// digestFile follows links, and reads only a regular file.
func digestFile(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, err := os.ReadFile(path)
	return run.Digest(string(content), fmt.Sprint(err == nil))
}

func (t cleanTree) has(path string) bool { return exists(filepath.Join(t.dir, path)) }

// uncommitted lists the changed, new and ignored files.
func (t cleanTree) uncommitted(ctx context.Context) ([]string, error) {
	staged, err := t.Peek(ctx, none)
	return append(staged.Skipped, staged.Ignored...), err
}
