// Package local is this machine: its hosts, sandbox, worktrees, snapshots and file locks. It is the one node.Node,
// and leaves to Others the directories and checks that are elsewhere.
package local

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/merge"
	"troupe/internal/quarantine"
	"troupe/internal/run"
	"troupe/internal/secrets"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// Machine is all that one TROUPE_HOME has on this machine.
type Machine struct {
	Home home.Dir
	// Outer is TROUPE_HOME, if Home is a node's directory in that. A node has no Store and no Others.
	Outer   home.Dir
	Store   *store.Store
	Others  Others
	Hosts   *dsh.Pool
	Leashes *leash.Manager
	// Context ends when the daemon stops.
	Context context.Context

	gitLock gitLock
	// locks are on worktrees, by worker or by project for the queue's, and on the hosts of Leads, by name.
	locks locks
	// snapshotters has one for each archive that this daemon has written.
	snapshotters sync.Map
	watcher      quarantine.Watcher
	// baseRewrites remembers, for each queue's worktree, which files the checks rewrite with no work in it.
	baseRewrites sync.Map
	// trimsAsked counts, for each project, the calls of trimSoon that have yet to be served.
	trimsAsked sync.Map
	// madeAhead is set at the first call of spares.
	madeAhead  *spares
	sparesOnce sync.Once
	// cacheDir is the newest client's, since the daemon's own environment does not tell.
	cacheDir atomic.Pointer[string]
}

// Close is for when no run is left.
func (m *Machine) Close() {
	m.awaitCopies()
	m.spares().close()
	m.gitLock.release()
}

// Environment is the machine as one caller has it, in one project. It is an engine.Environment.
type Environment struct {
	*Machine
	caller  api.Caller
	project string
	cfg     config.Config
	launch  dsh.Launch
	// guest is set on a node.
	guest  Guest
	opened atomic.Pointer[git.Repo]
	// travelled is when the repository was last found fit for another machine.
	travelled atomic.Pointer[time.Time]
	// These read DSH's credentials once.
	redactor, keyMasker func() func(string) string
	secrets             func() *secrets.Set
}

// Environment reads the settings afresh, and finds the caller's DSH. The result can run git even with an error or the zero caller.
func (m *Machine) Environment(caller api.Caller, project string) (*Environment, error) {
	return m.environment(caller, project, project)
}

// environment takes the project's settings from settingsIn, unless that is empty.
func (m *Machine) environment(caller api.Caller, project, settingsIn string) (*Environment, error) {
	if caller.Env == nil {
		caller.Env = dsh.ParseEnv(os.Environ())
	}
	if filepath.IsAbs(caller.CacheDir) {
		m.cacheDir.Store(&caller.CacheDir)
	}
	e := &Environment{Machine: m, caller: caller, project: project, cfg: config.Default(), launch: dsh.Launch{Env: caller.Env}}
	e.redactor = sync.OnceValue(func() func(string) string { return e.launch.Redactor() })
	e.keyMasker = sync.OnceValue(func() func(string) string { return e.launch.KeyMasker() })
	e.secrets = sync.OnceValue(func() *secrets.Set { return worker.Secrets(e.salt(), e.launch, e.cfg, project) })
	cfg, err := config.Load(string(m.troupeHome()), settingsIn)
	if err != nil {
		return e, run.AsError(err, run.InvalidRequest)
	}
	e.cfg = cfg
	launch, err := dsh.Locate(caller.Env, caller.Dir, m.troupeHome(), caller.CacheDir, cfg.PrivateRuntime)
	if err == nil {
		e.launch, e.launch.FullTools = launch, cfg.FullTools
	}
	return e, err
}

func (m *Machine) troupeHome() home.Dir { return cmp.Or(m.Outer, m.Home) }

func (e *Environment) salt() string {
	if e.Store == nil {
		return e.guest.Salt
	}
	return e.Store.Salt()
}

func (e *Environment) Config() config.Config       { return e.cfg }
func (e *Environment) SettingsFile() string        { return e.troupeHome().Settings() }
func (e *Environment) Redact(text string) string   { return e.redactor()(e.secrets().Mask(text)) }
func (e *Environment) MaskKeys(text string) string { return e.keyMasker()(text) }

func (e *Environment) Fingerprint() string {
	if len(e.launch.Command) == 0 {
		return ""
	}
	return e.launch.Fingerprint(e.salt())
}

func (e *Environment) Checkout(ctx context.Context) (merge.Checkout, error) {
	repo, err := e.Repo(ctx)
	if err != nil {
		return merge.Checkout{}, err
	}
	return merge.Checkout{Repo: repo, Project: repo.Root, Common: repo.Common, Files: e.userFiles(repo)}, nil
}

func (e *Environment) git() (git.Git, error) {
	program := e.launch.Env.LookPath("git", "/")
	if program == "" {
		return git.Git{}, run.Errorf(run.SetupFailed, "git is not on PATH; install it")
	}
	return git.New(program, e.launch.Env.List(), e.gitLock.take(e.Context, e.Home.Join("git.lock"))), nil
}

// Repo opens the project. It is kept for the environment's life, since opening it takes two git commands.
func (e *Environment) Repo(ctx context.Context) (*git.Repo, error) {
	if opened := e.opened.Load(); opened != nil {
		return opened, nil
	}
	g, err := e.git()
	if err != nil {
		return nil, err
	}
	repo, err := g.Open(ctx, e.project)
	e.opened.Store(repo)
	return repo, err
}

// OpenMirror opens the repository that stands in for a project on a node.
func (e *Environment) OpenMirror(ctx context.Context, root string, origin git.Origin) (*git.Repo, error) {
	g, err := e.git()
	if err != nil {
		return nil, err
	}
	return g.OpenMirror(ctx, root, origin)
}

// GapNote says what the sandbox here cannot do in a directory, the first time that it is asked.
func (e *Environment) GapNote(dir string) string { return e.place(dir).GapNote() }

// place is the sandbox's view of a directory.
func (e *Environment) place(dir string) worker.Place {
	return worker.Place{Dir: dir, Home: e.troupeHome(), CacheDir: e.caller.CacheDir, Launch: e.launch, Config: e.cfg, Secrets: e.secrets()}
}
