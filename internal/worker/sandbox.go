package worker

import (
	"path/filepath"
	"slices"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/sandbox"
)

// CheckSandbox refuses a machine that could not keep a worker in.
func (p Place) CheckSandbox() error {
	if !p.Config.Sandbox {
		return nil
	}
	_, err := p.sandbox()
	return err
}

// sandbox is this machine's. With `sandbox: off` there may be none, and a Lead's read-only commands are then refused.
func (p Place) sandbox() (sandbox.Sandbox, error) {
	scratch, err := p.Home.Private("run")
	if err != nil {
		return sandbox.Sandbox{}, err
	}
	chosen, err := sandbox.Choose(p.bubblewrap(), scratch)
	if err != nil && p.Config.Sandbox {
		return chosen, run.Errorf(run.SpawnFailed,
			"this machine has no working sandbox, so a worker could write anywhere (%s). Install bubblewrap or use a kernel "+
				"with Landlock, or accept that with `sandbox: off` in %s", render.Excerpt(err.Error(), 600), p.Home.Settings())
	}
	return chosen, nil
}

// bubblewrap finds bwrap on the client's PATH. It runs unconfined, so one that a worker could have put there,
// as in the project's .venv/bin, does not count.
func (p Place) bubblewrap() string {
	open := append([]string{p.root(), home.Project(p.Dir), "/tmp", p.Home.Join("tmp"), filepath.Join(p.CacheDir, "build")}, p.Config.Writable...)
	if p.Worktree != nil {
		open = append(open, p.Worktree.Checkout)
	}
	for _, dir := range filepath.SplitList(p.Launch.Env["PATH"]) {
		program := dsh.Env{"PATH": dir}.LookPath("bwrap", p.Dir)
		if program != "" && !slices.ContainsFunc(open, func(root string) bool { return liesIn(root, dir) || liesIn(root, program) }) {
			return program
		}
	}
	return ""
}

func liesIn(root, dir string) bool {
	root, rootErr := home.Canonical(root)
	resolved, err := home.Canonical(dir)
	return rootErr == nil && (err != nil || home.Contains(root, resolved) || home.Contains(root, dir))
}
