package scratch

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/lazy"
)

// scriptedModel is a model spec. No real provider has a model of that name.
const scriptedModel = "deepseek-official/scripted"

// Inherit is how much of the user's DSH home an instance uses. Each level includes those before it.
type Inherit int

const (
	// Nothing is a fresh DSH home, with the scripted model.
	Nothing Inherit = iota
	// Plugins is a copy of the user's patches and profile, with the scripted model in place of their providers.
	Plugins
	// Providers is a copy of their settings too, and no key. It is for looking at models, not for calling one.
	Providers
	// Everything is their own DSH home and keys, so a run costs money.
	Everything
)

// private matches the variables that hold a key or send a request elsewhere.
var private = lazy.Regexp(`(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|^DEEPSEEK_|_PROXY$`)

// makeDSHHome makes the instance's DSH home, and returns the environment that goes with it.
func (s *Instance) makeDSHHome(level Inherit, theirs string, env dsh.Env) (dsh.Env, error) {
	ours := env["DSH_HOME"]
	if level == Everything {
		if _, err := os.Stat(theirs); err != nil {
			return env, nil // DSH makes a fresh one
		}
		return env, os.Symlink(theirs, ours)
	}
	env = env.Only(func(name string) bool { return !private().MatchString(name) })
	if level == Nothing {
		delete(env, dsh.PatchVariable)
	}
	if err := copyHome(level, theirs, ours); err != nil {
		return nil, err
	}
	type object = map[string]any
	// The last layer wins, and replaces a row's whole config.
	rows := []object{
		{"id": "credentials", "config": object{}},
		{"id": "session-persistence-jsonl", "config": object{"root": filepath.Join(ours, "sessions")}},
		{"id": "storage-json", "config": object{"root": filepath.Join(ours, "storages")}},
	}
	if level < Providers {
		env["DEEPSEEK_API_KEY"], env["DEEPSEEK_BASE_URL"] = "no-key-is-needed", s.model.URL()
		rows = append(rows,
			object{"id": "settings", "config": object{}},
			object{"id": "llm-pi-ai", "config": object{}},
			object{"id": "deepseek-account", "disabled": true},
			object{"id": "llm-deepseek-account", "disabled": true},
			object{"id": "llm-deepseek", "disabled": false, "config": object{"baseURL": s.model.URL()}})
	}
	patch, err := json.Marshal(rows)
	if err != nil {
		return nil, err
	}
	path := s.Home.Join("rehearsal.patch.yml")
	env[dsh.PatchVariable] = strings.Join(append(filepath.SplitList(env[dsh.PatchVariable]), path), string(filepath.ListSeparator))
	return env, writeFile(path, string(patch))
}

// copyHome copies files, since DSH rewrites some as it starts, and links directories, which hold plugins.
func copyHome(level Inherit, theirs, ours string) error {
	var names []string
	if level >= Plugins {
		names, _ = fs.Glob(os.DirFS(theirs), "profiles/headless/*") // the pattern is sound
		names = append(names, dsh.PatchFile)
	}
	if level >= Providers {
		// Newer DSH keeps the settings in each profile.
		ofProfiles, _ := fs.Glob(os.DirFS(theirs), "profiles/*/"+dsh.PatchFile)
		names = append(append(names, ofProfiles...), "settings.yaml")
	}
	for _, name := range names {
		from, to := filepath.Join(theirs, name), filepath.Join(ours, name)
		if err := copyOrLink(from, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyOrLink(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Symlink(from, to))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeFile(to, string(content))
}
