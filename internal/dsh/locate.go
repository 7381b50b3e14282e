package dsh

import (
	"cmp"
	"errors"
	"fmt"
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
	launch := Launch{Env: env.Only(func(name string) bool { return !shellNoise().MatchString(name) })}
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
		launch.Command = []string{runtime.Program}
	}
	return launch, nil
}

// Fingerprint tells whether two launches reach the same sessions and provider accounts, without revealing a key.
func (l Launch) Fingerprint(salt string) string {
	program := "pinned" // an upgrade moves it
	if !l.Private {
		program = l.Command[0]
	}
	return run.Digest(append([]string{salt, program, l.Home}, l.Env.Only(providerSetting().MatchString).List()...)...)
}

// Key is the same for launches that agree in every variable and setting. A host reads the settings file once, so an edit calls for a new one.
func (l Launch) Key() string {
	settings, _, _ := l.settingsText() // the host's start reports an error
	return run.Digest(slices.Concat(l.Command, []string{l.Home, fmt.Sprint(l.FullTools, l.bare()), l.Isolate, string(settings)}, l.Env.List())...)
}
