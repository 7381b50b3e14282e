// Package config reads troupe's settings: the user's config.yaml, then a project's .troupe.yaml.
package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/home"
	"troupe/internal/prices"
	"troupe/internal/run"
)

// DefaultLease also applies while the settings cannot be read.
const DefaultLease = 5 * time.Minute

// ProjectFile is the name of a project's settings, at its root.
const ProjectFile = ".troupe.yaml"

// Config holds every setting, with defaults filled in.
type Config struct {
	// Model is the workers' model spec. Empty means DSH's default.
	Model string `json:"model,omitempty"`
	// Check must pass before a merge, and Setup prepares a worktree. Both are shell commands.
	Check string `json:"check,omitempty"`
	Setup string `json:"setup,omitempty"`
	// Copy has globs of ignored files to copy into a worktree.
	Copy []string `json:"copy,omitempty"`
	// Guard has globs of files to guard besides the tests. With EditTests, work may pass thanks to its edits to either.
	Guard     []string `json:"guard,omitempty"`
	EditTests bool     `json:"editTests"`
	// Hooks makes the user's commit hooks part of the check.
	Hooks bool `json:"hooks"`
	// Escalate has the models that take over in turn from a worker that fails, and Review the one that must approve a merge.
	Escalate []string `json:"escalate,omitempty"`
	Review   string   `json:"review,omitempty"`
	// TestsFirst has another worker write the tests, for a run with a check.
	TestsFirst bool `json:"testsFirst"`
	// ManualLanding keeps a model from landing.
	ManualLanding bool `json:"manualLanding"`
	// Repairs is how many tries a worker gets at a conflict or a red check.
	Repairs int `json:"repairs"`
	// CommandLimit bounds a setup, a check, and one command of a worker. Its key is checkTimeout.
	CommandLimit time.Duration `json:"commandLimit"`
	// Workers is how many runs work at once on this machine. With 0, worktree runs all go to nodes.
	Workers int `json:"workers"`
	// Deadline bounds a run that has no timeout of its own.
	Deadline time.Duration `json:"deadline"`
	// Outage is how long a run waits for a provider that fails.
	Outage time.Duration `json:"outage"`
	Budget Budget        `json:"budget"`
	// Prices add to troupe's list, and override it.
	Prices prices.Table `json:"prices,omitempty"`
	// Lease is how long runs outlive a director that has vanished.
	Lease time.Duration `json:"lease"`
	// IdleExit is how long an idle host and daemon stay.
	IdleExit time.Duration `json:"idleExit"`
	// Notify is a shell command that hears of questions, failures and an empty queue.
	Notify string `json:"notify,omitempty"`
	// Sandbox confines what workers write.
	Sandbox bool `json:"sandbox"`
	// Writable lists more directories that workers may write. They are absolute, and need not exist.
	Writable []string `json:"writable,omitempty"`
	// Readable lists hidden paths that workers may read all the same. They are absolute, and need not exist.
	Readable []string `json:"readable,omitempty"`
	// PassEnv names secret-looking variables that workers may see.
	PassEnv []string `json:"passEnv,omitempty"`
	// FullTools gives workers all of the DSH profile's tools but delegation.
	FullTools bool `json:"fullTools"`
	// PrivateRuntime picks troupe's pinned DSH even where the user has one.
	PrivateRuntime bool `json:"privateRuntime"`
	// Cluster has the URLs of the user's NATS cluster, and ClusterCredentials what the setting had before their @.
	Cluster            string   `json:"cluster,omitempty"`
	ClusterCredentials Secret   `json:"-"`
	Machines           Machines `json:"machines"`
	Team               Team     `json:"team"`
}

// Budget caps uncached input plus output tokens, or else dollars. Zero is no cap.
type Budget struct {
	Run int64 `json:"run"`
	// Day covers every project, for the local day.
	Day int64 `json:"day"`

	RunUSD run.Money `json:"runUsd,omitempty"`
	DayUSD run.Money `json:"dayUsd,omitempty"`
}

// Default is troupe with nothing set.
func Default() Config {
	return Config{
		CommandLimit: 30 * time.Minute,
		Repairs:      2,
		Workers:      16,
		Deadline:     30 * time.Minute,
		Outage:       time.Hour,
		Budget:       Budget{Run: 2_000_000, Day: 20_000_000},
		Lease:        DefaultLease,
		IdleExit:     5 * time.Minute,
		Sandbox:      true,
		Machines:     Machines{Lease: 30 * time.Second},
		Team:         DefaultTeam(),
	}
}

// Load reads config.yaml in troupeHome and then, unless projectRoot is empty, .troupe.yaml there.
// Either file may be missing. An error names the file, the line and the key.
func Load(troupeHome, projectRoot string) (Config, error) {
	c := Default()
	sources := []source{{path: userFile(troupeHome), troupeHome: troupeHome}}
	if projectRoot != "" {
		sources = append(sources, source{path: filepath.Join(projectRoot, ProjectFile), troupeHome: troupeHome, project: true})
	}
	for _, s := range sources {
		if err := s.apply(&c, keys); err != nil {
			return Config{}, err
		}
	}
	return c, nil
}

// Keys lists the names of all settings, a nested one with dots.
func Keys() []string { return keys.names() }

func userFile(troupeHome string) string { return home.Dir(troupeHome).Settings() }

// source is one settings file.
type source struct {
	path       string
	troupeHome string
	project    bool
	// text stands in for the file, if set.
	text string
}

func (s source) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.path, line, fmt.Errorf(format, args...))
}

// apply lays the file's settings over c.
func (s source) apply(c *Config, known table) error {
	entries, err := s.entries(known)
	if err != nil {
		return err
	}
	firstLine := map[string]int{}
	for _, e := range entries {
		if line, seen := firstLine[strings.ToLower(e.name)]; seen {
			return s.errorf(e.line, "%s: already set on line %d; keep one of the two", e.name, line)
		}
		k, isKey := known.find(e.name)
		group := known.under(e.name)
		switch {
		case !isKey && len(group) == 0:
			return s.errorf(e.line, "unknown key %.60q; %s", e.name, known.suggest(e.name))
		case e.value.isBlank():
			// A key whose value is commented out sets nothing.
		case !isKey:
			return s.errorf(e.line, "%s: takes no value of its own; set %s", e.name, strings.Join(group.names(), " or "))
		case s.project && !k.project:
			return s.errorf(e.line, "%s: a project may not set this; move it to %s", k.name, userFile(s.troupeHome))
		default:
			if err := k.set(c, e.value); err != nil {
				return s.errorf(lineOf(err, e.line), "%s: %w", k.name, err)
			}
		}
		firstLine[strings.ToLower(e.name)] = e.line
	}
	return nil
}
