package dsh

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"troupe/internal/home"
	"troupe/internal/pinned"
	"troupe/internal/run"
)

const (
	keyVariable = "DEEPSEEK_API_KEY"
	// DefaultProvider is DSH's name for DeepSeek.
	DefaultProvider = "deepseek-official"
)

// PatchVariable lists, as PATH does, DSH patch files that apply to troupe's hosts alone.
const PatchVariable = "TROUPE_DSH_PATCH"

// ErrNotInstalled means that the pinned runtime is needed, and the client should install it.
var ErrNotInstalled = errors.New("troupe's pinned DSH runtime is not installed")

// Launch is how to start a host. Clients whose launches agree share one.
type Launch struct {
	// Command is empty while the pinned runtime is not installed.
	Command []string
	// Private is set for troupe's pinned runtime.
	Private bool
	// Home is DSH's own home, which holds its settings and sessions.
	Home string
	Env  Env
	// FullTools keeps the rows that lean workers do without.
	FullTools bool
	// Isolate, if set, asks for a host that nobody with another value shares.
	Isolate string
	// Lead keeps the rows that a Lead needs. Its host must be isolated.
	Lead bool
}

// Locate picks a client's DSH: DSH_BINARY, else dsh on PATH, else the pinned runtime, which private forces.
func Locate(env Env, dir string, troupeHome home.Dir, cacheDir string, private bool) (Launch, error) {
	launch := Launch{Env: env.Only(func(name string) bool { return !shellNoise.MatchString(name) })}
	if !private {
		named := env["DSH_BINARY"]
		if program := env.LookPath(cmp.Or(named, "dsh"), dir); program != "" {
			launch.Command = []string{program}
			launch.Home = env.UsersHome(dir)
			return launch, nil
		}
		if named != "" {
			return Launch{}, run.Errorf(run.SpawnFailed,
				"DSH_BINARY is %q, which is not a program; correct or unset it, or set `runtime: private` in %s",
				named, troupeHome.Settings())
		}
	}
	launch.Private, launch.Home = true, privateHome(troupeHome)
	if runtime, ok := pinned.Find(cacheDir); ok {
		launch.Command = []string{runtime.Node, runtime.Script}
	}
	return launch, nil
}

// UsersHome is the home of the user's own DSH, for a shell in dir.
func (e Env) UsersHome(dir string) string {
	return absolute(cmp.Or(e["DSH_HOME"], filepath.Join(e["HOME"], ".dsh")), dir)
}

// LookPath is exec.LookPath on a client's PATH, whose relative entries it leaves out as that does.
func (e Env) LookPath(program, dir string) string {
	candidates := []string{absolute(program, dir)}
	if filepath.Base(program) == program {
		candidates = nil
		for _, entry := range filepath.SplitList(e["PATH"]) {
			if filepath.IsAbs(entry) {
				candidates = append(candidates, filepath.Join(entry, program))
			}
		}
	}
	for _, candidate := range candidates {
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// CheckKey refuses a provider that is certain to lack its key, without installing or starting DSH.
func (l Launch) CheckKey(provider string) error {
	if !l.Private {
		return nil // the user's dsh may be a wrapper that sets one
	}
	return l.MissingKey(provider)
}

// MissingKey reports a provider whose key is neither in the environment nor, perhaps, in DSH's own files.
func (l Launch) MissingKey(provider string) error {
	if l.Env[keyVariable] != "" || cmp.Or(provider, DefaultProvider) != DefaultProvider {
		return nil
	}
	for _, name := range []string{".credentials.yaml", ".env", "settings.yaml", PatchFile} {
		if _, err := os.Stat(filepath.Join(l.Home, name)); err == nil {
			return nil
		}
	}
	return run.Errorf(run.ModelError,
		"no API key: set %s to your DeepSeek key (`troupe demo` needs none)", keyVariable)
}

// Fingerprint tells whether two launches reach the same sessions and provider accounts, without revealing a key.
func (l Launch) Fingerprint(salt string) string {
	program := "pinned" // an upgrade moves it
	if !l.Private {
		program = l.Command[0]
	}
	return run.Digest(append([]string{salt, program, l.Home}, l.Env.Only(providerSetting.MatchString).List()...)...)
}

// Key is the same for launches that share a host.
func (l Launch) Key() string {
	return run.Digest(slices.Concat(l.Command, []string{l.Home, fmt.Sprint(l.FullTools, l.bare()), l.Isolate}, l.Env.List())...)
}
