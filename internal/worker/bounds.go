package worker

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/secrets"
	"troupe/internal/toolchain"
)

// defaultCommandTime applies when the model names no limit: enough for a cold build, yet a
// server started in the foreground does not use up the run.
const defaultCommandTime = 5 * time.Minute

// Place is where a worker works, and under which settings.
type Place struct {
	Dir      string
	Home     home.Dir
	CacheDir string
	Launch   dsh.Launch
	Config   config.Config
	// Worktree is set if Dir is in one, all of which the worker may then write.
	Worktree *Worktree
	// Queue is set for the merge queue's worktree, whose caches no worker may write.
	Queue bool
	// Setup is set for the project's `setup`, which alone may use the user's git logins.
	Setup bool
	// Role is that of a worker's session.
	Role run.Role
	// Secrets are masked in what the place's commands and tools return.
	Secrets *secrets.Set
	// AlsoReadable are the parts of troupe's state that a session is told to read.
	AlsoReadable []string
}

// Check refuses a place in which a worker could not work, or could reach troupe's own state.
func (p Place) Check() error {
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return run.Errorf(run.InvalidRequest, "the worker's directory %s is gone; restore it, or start a new run elsewhere", p.Dir)
	}
	if p.Config.Sandbox && home.Contains(p.Dir, string(p.Home)) {
		return run.Errorf(run.InvalidRequest,
			"a worker in %s could rewrite troupe's state in %s; run from a project's directory, or move TROUPE_HOME", p.Dir, p.Home)
	}
	return nil
}

// Confine returns a leash for commands that run in the place under a slot, which the caller must end,
// and the bounds that put a session's commands on it. The id names the leash in errors.
func (p Place) Confine(leashes *leash.Manager, id string, slot int) (*leash.Leash, dsh.Bounds, error) {
	chosen, err := p.Sandbox()
	if err != nil {
		return nil, dsh.Bounds{}, err
	}
	ownStores := p.ownStores()
	policy := p.reads(ownStores)
	temp, err := p.tempDirs(chosen, policy)
	if err != nil {
		return nil, dsh.Bounds{}, err
	}
	b, err := p.bounds(slot, temp)
	if err != nil {
		return nil, b, err
	}
	for i, dir := range b.Writable {
		b.Writable[i] = followLinks(dir)
	}
	p.blankNATSLogins(b.Env)
	if policy.Writable = b.Writable; b.Sandbox {
		policy.Sockets = p.limitLogins(b.Env)
	}
	if err := p.checkUnobstructed(chosen, policy); err != nil {
		return nil, b, err
	}
	if p.Launch.Lead {
		if policy.Scratch, b.ReadOnlyEnv, err = p.readOnly(chosen, policy, slot); err != nil {
			return nil, b, err
		}
	}
	p.watchSecrets(ownStores)
	b.Guard, b.Masks = p.guard(policy), p.Secrets.Replacements()
	// The host is shared with clients whose variables differ.
	own := p.Launch.CommandVariables().Only(func(name string) bool { return plainOutput[name] == "" })
	maps.Copy(own, b.Env)
	b.Env = own
	held := leashes.New(id, leash.Confinement{Sandbox: chosen, Policy: policy, Off: !b.Sandbox, Low: !p.Queue})
	b.Prefix, b.ReadOnlyPrefix, b.Refusal = held.Prefix(), held.ReadOnlyPrefix(), chosen.Refusal()
	return held, b, nil
}

func (p Place) bounds(slot int, temp []string) (dsh.Bounds, error) {
	env := p.Launch.Env.Only(p.passes)
	env["TROUPE_SLOT"], env["TMPDIR"] = strconv.Itoa(slot), p.Launch.Env["TMPDIR"]
	// Nobody is there to close an editor. To git, one that changes nothing means no message, or the one that it proposed.
	env["GIT_EDITOR"], env["GIT_SEQUENCE_EDITOR"], env["EDITOR"], env["VISUAL"] = "true", "true", "false", "false"
	b := dsh.Bounds{
		Sandbox:          p.Config.Sandbox,
		Env:              env,
		DefaultTimeoutMs: defaultCommandTime.Milliseconds(),
		MaxTimeoutMs:     max(1, p.Config.CommandLimit.Milliseconds()),
		Denial:           denial,
	}
	if err := p.redirect(env); err != nil || !b.Sandbox {
		return b, err
	}
	buildCache, err := p.buildCache()
	if err != nil {
		return b, err
	}
	user := maps.Clone(p.Launch.Env)
	if maps.Copy(user, env); p.Role == run.RoleReview {
		user["CARGO_TARGET_DIR"] = buildCache // so that cargo builds in the cache, and not in the worktree
	}
	caches, err := toolchain.Env(buildCache, p.root(), user.List())
	if err != nil {
		return b, err
	}
	maps.Copy(env, caches)
	env["TMPDIR"] = temp[0]
	if b.Writable = append([]string{p.root(), buildCache}, temp...); p.Role == run.RoleReview {
		b.Writable = b.Writable[1:]
	}
	if p.Worktree != nil {
		// To compare a file, git has LFS store it, and the repository is closed.
		storage := render.ShellWord("lfs.storage=" + filepath.Join(buildCache, "git-lfs"))
		env["GIT_CONFIG_PARAMETERS"] = strings.TrimSpace(p.Launch.Env["GIT_CONFIG_PARAMETERS"] + " " + storage)
	}
	for _, dir := range p.Config.Writable {
		if toolchain.Replaces(dir, user.List()) {
			continue
		}
		if dir, err = p.grantable(dir, temp); err != nil {
			return b, err
		}
		b.Writable = append(b.Writable, dir)
	}
	return b, nil
}

// buildCache is the project's own, so that what a worker leaves there reaches no other project, and no check.
func (p Place) buildCache() (string, error) {
	project, name := home.Project(p.Dir), "workers"
	if p.Worktree != nil {
		project = p.Worktree.Checkout
	}
	if p.Queue {
		name = toolchain.ChecksCache + run.Digest(p.root())[:8] // each TROUPE_HOME has a queue
	}
	dir, err := toolchain.ProjectCache(filepath.Join(p.CacheDir, "build"), project)
	return filepath.Join(dir, name), err
}

// ForgetBuilds removes from the place's caches what earlier commands built from the project itself.
func (p Place) ForgetBuilds() error {
	if !p.Config.Sandbox {
		return nil
	}
	dir, err := p.buildCache()
	if err != nil {
		return err
	}
	return toolchain.ForgetBuilds(dir)
}

// root is the whole of the worker's own directory.
func (p Place) root() string {
	if p.Worktree != nil {
		return p.Worktree.Root
	}
	return p.Dir
}

// grantable creates a missing directory from `writable`, which could not be written otherwise. A socket is its server's to make.
func (p Place) grantable(dir string, temp []string) (string, error) {
	if !exists(dir) && !p.mayBeSocket(dir, temp) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", fmt.Errorf("`writable` in %s: %w", p.Home.Settings(), err)
		}
	}
	if dir = followLinks(dir); home.Contains(dir, string(p.Home)) {
		return "", run.Errorf(run.InvalidRequest,
			"`writable` in %s grants %s, which holds troupe's own state; name a narrower directory", p.Home.Settings(), dir)
	}
	return dir, nil
}
