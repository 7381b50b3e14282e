package conversation

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/internal/dsh"
	"troupe/internal/leash"
)

// Codex's terminals share one daemon, which starts the MCP servers and has the environment of the first of them.
// It does not say which terminal shows a thread, so that is found among the user's processes.

// opening is how long a terminal may take to begin its first thread.
const opening = time.Minute

// Terminal is a `codex` that the user started.
type Terminal struct {
	process *process.Process
	args    []string
	started time.Time
}

// Running reports whether the user has yet to quit it.
func (t *Terminal) Running() bool {
	args, err := (&process.Process{Pid: t.process.Pid}).CmdlineSlice() // a zombie has none
	return err == nil && slices.Equal(args, t.args)
}

// Succeeds reports whether the terminal was started to resume something, after another.
func (t *Terminal) Succeeds(other *Terminal) bool {
	return t != nil && t.started.After(other.started) && slices.Contains(t.args, "resume")
}

// Terminal finds the one that shows a thread, which works in dir. It is nil if Codex has no shared daemon, or no terminal there.
func (c *Codex) Terminal(t Thread, dir string) *Terminal {
	if !c.Shared() {
		return nil
	}
	t.ID = cmp.Or(t.Root, t.ID)
	// Where a terminal's new worktree is cannot be told, so it counts only if no other does.
	var here, inWorktrees []*Terminal
	all, _ := process.Pids() // without one, the daemon's environment will do
	for _, pid := range all {
		p := &process.Process{Pid: pid}
		args, _ := p.CmdlineSlice()
		if !isTerminal(args) {
			continue
		}
		cwd, _ := p.Cwd()
		list := &here
		if slices.Contains(args, "--worktree") && !slices.Contains(args, t.ID) {
			list = &inWorktrees
		} else if !slices.Contains(args, t.ID) && workingDir(cwd, args) != dir {
			continue
		}
		// A worker that passed for a terminal would choose the DSH that runs outside its sandbox.
		if uids, _ := p.Uids(); len(uids) == 0 || int(uids[0]) != os.Getuid() || leash.Leashed(int(pid)) || codexHome(environmentOf(p)) != codexHome(c.env) {
			continue
		}
		started, _ := p.CreateTime()
		*list = append(*list, &Terminal{process: p, args: args, started: time.UnixMilli(started)})
	}
	return cmp.Or(likeliest(here, t.ID, c.loaded(t)), likeliest(inWorktrees, t.ID, c.loaded(t)))
}

func isTerminal(args []string) bool {
	others := []string{"app-server", "exec", "e", "exec-server", "mcp-server", "queue", "review", "sandbox", "--no-daemon"}
	return len(args) > 0 && filepath.Base(args[0]) == "codex" &&
		!slices.ContainsFunc(args[1:], func(arg string) bool { return slices.Contains(others, arg) })
}

// workingDir is where a terminal that was started in cwd works.
func workingDir(cwd string, args []string) string {
	for i, arg := range args {
		dir := ""
		if (arg == "-C" || arg == "--cd") && i+1 < len(args) {
			dir = args[i+1]
		} else if rest, ok := strings.CutPrefix(arg, "--cd="); ok {
			dir = rest
		} else if rest, ok := strings.CutPrefix(arg, "-C"); ok {
			dir = rest
		}
		if filepath.IsAbs(dir) {
			return filepath.Clean(dir)
		} else if dir != "" {
			return filepath.Join(cwd, dir)
		}
	}
	return cwd
}

// likeliest is the terminal that names the thread, else that opened just before the thread was loaded, else that has resumed
// something since, else that was open at the time. Of equals it is the newest.
func likeliest(terminals []*Terminal, thread string, loaded time.Time) *Terminal {
	if len(terminals) == 0 {
		return nil
	}
	rank := func(terminal *Terminal) int {
		lead, resumes := loaded.Sub(terminal.started), slices.Contains(terminal.args, "resume")
		switch {
		case slices.Contains(terminal.args, thread):
			return 4
		case lead >= 0 && lead < opening:
			return 3
		case resumes && lead < 0:
			return 2
		case lead >= 0:
			return 1
		}
		return 0
	}
	return slices.MaxFunc(terminals, func(a, b *Terminal) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.started.Compare(b.started))
	})
}

// Shared reports whether this server was started by the daemon, whose environment may be that of a terminal long closed.
func (c *Codex) Shared() bool { return slices.Contains(c.args, "--managed-daemon") }

// UseEnvironment gives this process the environment of the shell that started a terminal, or without one that started Codex.
// What the server's entry in config.toml sets stays, unless it is PATH or what Codex has itself.
func (c *Codex) UseEnvironment(terminal *Terminal) {
	env := maps.Clone(c.env)
	if terminal != nil {
		if own := environmentOf(terminal.process); len(own) > 0 {
			env = own
		}
	}
	// Codex puts helpers of its own on the PATH that it passes on.
	maps.Copy(env, c.given.Only(func(name string) bool { return name != "PATH" && c.given[name] != c.env[name] }))
	for name := range dsh.ParseEnv(os.Environ()) {
		if _, stays := env[name]; !stays {
			_ = os.Unsetenv(name) // the names come from environments, so they are valid
		}
	}
	for name, value := range env {
		_ = os.Setenv(name, value)
	}
}
