package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/sandbox"
)

// readOnly is what a Lead's commands may write while they must leave the checkout alone, and the environment that
// sends tests there. Those commands are sandboxed even with `sandbox: off`.
func (p Place) readOnly(chosen sandbox.Sandbox, policy sandbox.Policy, slot int) (scratch []string, env map[string]string, _ error) {
	if !p.Config.Sandbox {
		p.Config.Sandbox, p.Config.Writable = true, nil
	}
	project := home.Project(p.Dir)
	gitDir := gitDirOf(project)
	// Landlock cannot close a directory within an open one, so a temp directory that holds the checkout is left out, as for a worktree.
	guarded := p
	guarded.Worktree = &Worktree{Checkout: project, GitDir: gitDir}
	temp, err := guarded.tempDirs(chosen, policy)
	if err != nil {
		return nil, nil, err
	}
	b, err := p.bounds(slot, temp)
	if err != nil {
		return nil, nil, err
	}
	cache, err := p.buildCache()
	if err != nil {
		return nil, nil, err
	}
	for _, dir := range b.Writable {
		troupes := dir == cache || slices.Contains(temp, dir)
		dir = followLinks(dir)
		overlaps := func(closed string) bool { return home.Contains(dir, closed) || !troupes && home.Contains(closed, dir) }
		if !overlaps(project) && !overlaps(gitDir) {
			scratch = append(scratch, dir)
		}
	}
	// These tools keep their caches in the project unless they are told otherwise.
	caches := filepath.Join(b.Env["XDG_CACHE_HOME"], "lead")
	b.Env["RUFF_CACHE_DIR"], b.Env["MYPY_CACHE_DIR"] = filepath.Join(caches, "ruff"), filepath.Join(caches, "mypy")
	b.Env["COVERAGE_FILE"], b.Env["HYPOTHESIS_STORAGE_DIRECTORY"] = filepath.Join(caches, "coverage"), filepath.Join(caches, "hypothesis")
	b.Env["PYTEST_ADDOPTS"] = strings.TrimSpace(b.Env["PYTEST_ADDOPTS"] + " -o " + render.ShellWord("cache_dir="+filepath.Join(caches, "pytest")))
	return scratch, b.Env, nil
}

// gitDirOf is where a checkout's repository is, which for a linked worktree or a submodule is outside it.
func gitDirOf(project string) string {
	dir := filepath.Join(project, ".git")
	for _, link := range []struct{ file, prefix, from string }{{"", "gitdir:", ".."}, {"commondir", "", "."}} {
		if text, err := os.ReadFile(filepath.Join(dir, link.file)); err == nil {
			target := strings.TrimSpace(strings.TrimPrefix(string(text), link.prefix))
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, link.from, target)
			}
			dir = target
		}
	}
	return resolve(dir)
}
