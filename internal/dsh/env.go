package dsh

import (
	"cmp"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

// Env is a client's environment. It holds provider keys, so it stays in memory.
type Env map[string]string

// ParseEnv reads a list like os.Environ's.
func ParseEnv(list []string) Env {
	env := Env{}
	for _, pair := range list {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

// List is the environment as a process takes it, sorted.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Only is the variables whose names pass keep.
func (e Env) Only(keep func(name string) bool) Env {
	kept := maps.Clone(e)
	maps.DeleteFunc(kept, func(name, _ string) bool { return !keep(name) })
	return kept
}

// shellNoise matches variables that differ between two terminals of one user and mean nothing to a worker.
var shellNoise = lazy.Regexp(`^(_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|TERM|COLORTERM|TERM_\w+|TMUX_PANE|STY|WINDOW|WINDOWID|` +
	`GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|ITERM_SESSION_ID|KITTY_WINDOW_ID|WEZTERM_PANE|ZELLIJ_PANE_ID|` +
	`GNOME_TERMINAL_SCREEN|WT_SESSION|STARSHIP_SESSION_KEY|ATUIN_(SESSION|HISTORY_ID))$`)

// providerSetting matches the variables that decide whose account a request goes to.
var providerSetting = lazy.Regexp(`^DEEPSEEK_|_API_KEY$|_BASE_URL$`)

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
