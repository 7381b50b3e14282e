package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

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
	_, err := p.Sandbox()
	return err
}

// Sandbox is this machine's. With `sandbox: off` there may be none, and a Lead's read-only commands are then refused.
func (p Place) Sandbox() (sandbox.Sandbox, error) {
	scratch, err := p.Home.Private("run")
	if err != nil {
		return sandbox.Sandbox{}, err
	}
	chosen, err := sandbox.Choose(p.bubblewrap(), append([]string{scratch}, p.proofDirs()...)...)
	if err != nil && p.Config.Sandbox {
		return chosen, run.Errorf(run.SpawnFailed,
			"this machine has no working sandbox, so a worker could write anywhere and read your credentials (%s). Install bubblewrap, "+
				"use a kernel with Landlock, or move the project off a shared drive such as WSL's /mnt/c; or accept that with `sandbox: off` in %s", render.Excerpt(err.Error(), 600), p.Home.Settings())
	}
	return chosen, nil
}

// proofDirs has a directory on the file system where the worker works, since a sandbox may fail on a shared one.
// In .git, the proof's files are in nobody's way.
func (p Place) proofDirs() []string {
	for _, dir := range []string{filepath.Join(p.root(), ".git"), p.root()} {
		if p.Config.Sandbox && unix.Access(dir+"/.", unix.W_OK) == nil {
			return []string{dir}
		}
	}
	return nil
}

// checkUnobstructed refuses a place in which the sandbox could hide a credential only by letting no file be made.
func (p Place) checkUnobstructed(chosen sandbox.Sandbox, policy sandbox.Policy) error {
	if path := chosen.Obstacle(policy, followLinks(p.root())); path != "" {
		return run.Errorf(run.SpawnFailed, "Landlock cannot hide %s from a worker that writes in %s; install bubblewrap, "+
			"work in a directory that does not hold it, or add it to `readable` in %s", path, p.root(), p.Home.Settings())
	}
	return nil
}

// GapNote says what this machine's sandbox cannot do, the first time that it is asked for each gap.
func (p Place) GapNote() string {
	if !p.Config.Sandbox {
		return ""
	}
	chosen, _ := p.Sandbox() // opening the session reports that
	var unsaid []string
	for _, gap := range chosen.Gaps {
		if said, err := os.OpenFile(p.Home.Join("gap-"+string(gap)), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = said.Close()
			unsaid = append(unsaid, gap.Explain())
		}
	}
	if len(unsaid) == 0 {
		return ""
	}
	return "on this machine " + strings.Join(unsaid, ". Also, ") + ". From now on only `troupe doctor` says so"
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
