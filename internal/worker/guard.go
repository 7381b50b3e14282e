package worker

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"troupe/internal/dsh"
	"troupe/internal/sandbox"
)

// What a worker is told.
const (
	hiddenPath = "the sandbox closes credentials and troupe's own state to you, and only the user can open them; " +
		"if the brief needs this, say so in your report"
	// maskNote keeps a worker from taking a file with a mask for a broken one, and mending it.
	maskNote      = "[troupe] A [redacted…] mask stands for a secret. Files and commands have the real value, so leave it as it is."
	maskInCommand = "troupe did not run this command, because it holds a [redacted…] mask, which is not the secret itself. " +
		"Commands see the real values, so use the variable or the file, and change that file with the edit tool, which keeps them"
	maskInWrite = "troupe did not write this, because it holds a [redacted…] mask, which is not the secret itself, " +
		"and can only stay in its place in a file that has the secret. Elsewhere, refer to the variable or write a placeholder"
)

// guard judges a session's tool calls. DSH's file tools run in the host, outside the sandbox, so this keeps them to its policy.
type guard struct {
	Place
	rules func() readRules
	// search finds the project's secrets before the first call can print and remove them, and after the first request has gone.
	search sync.Once
	noted  atomic.Bool
}

func (p Place) guard(policy sandbox.Policy) dsh.Guard {
	if p.Config.Sandbox {
		// In the host these lead to its own environment and files.
		policy.Hidden = slices.Concat(policy.Hidden, []string{"/proc", "/dev/fd"})
	}
	g := &guard{Place: p, rules: sync.OnceValue(func() readRules { return rulesOf(policy) })}
	return g.answer
}

func (g *guard) answer(q dsh.GuardQuestion) (a dsh.GuardAnswer) {
	switch q.Step {
	case dsh.GuardCall:
		g.search.Do(g.Secrets.Refresh)
		args, _ := q.Args.(map[string]any) // DSH refuses any others
		a = g.call(q.Tool, args)
	case dsh.GuardResult:
		g.Secrets.Refresh()
		text := strings.Join(slices.Concat(q.Texts, q.Paths), "\n")
		g.Secrets.WatchNamed(text, g.Dir, g.Launch.Env["HOME"])
		g.Secrets.Learn(text, g.tracked)
		if a.Closed = g.closedAmong(q.Paths); g.Secrets.Mask(text) != text && !g.noted.Swap(true) {
			a.Note = maskNote
		}
	case dsh.GuardLoad:
		a.Closed = g.closedAmong(q.Paths)
	case dsh.GuardWrite:
		for _, text := range q.Texts {
			restored, ok := g.Secrets.Restore(strings.Join(q.Paths, ""), text)
			if !ok {
				return dsh.GuardAnswer{Refusal: maskInWrite}
			}
			a.Texts = append(a.Texts, restored)
		}
	}
	if g.Secrets.Len() != q.Masks {
		a.Masks = g.Secrets.Replacements()
	}
	return a
}

// call takes any argument that is named like a path for one, so that it also covers the tools of plugins.
func (g *guard) call(tool string, args map[string]any) dsh.GuardAnswer {
	if command, ok := args["command"].(string); ok {
		if g.Secrets.HasMask(command) {
			return dsh.GuardAnswer{Refusal: maskInCommand}
		}
		workdir, _ := args["workdir"].(string)
		g.Secrets.WatchNamed(command, g.absolute(workdir), g.Launch.Env["HOME"])
	}
	for name, value := range args {
		if text, ok := value.(string); ok {
			g.Secrets.Exempt(text)
		}
		if name = strings.ToLower(name); !strings.Contains(name, "path") && !strings.HasPrefix(name, "file") {
			continue
		}
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, item := range list {
			if path, ok := item.(string); ok {
				if refused := g.use(tool, path); refused.Refusal != "" {
					return refused
				}
			}
		}
	}
	return dsh.GuardAnswer{}
}

// use refuses a path that is closed. Versions of DSH differ on whether ".." comes before or after a link.
func (g *guard) use(tool, named string) dsh.GuardAnswer {
	path := g.absolute(named)
	physical, lexical := followLinks(path), followLinks(filepath.Clean(path))
	for _, meant := range []string{physical, lexical} {
		switch hidden := g.rules().hiding(meant); {
		case hidden == "/proc" || hidden == "/dev/fd":
			return dsh.GuardAnswer{Refusal: fmt.Sprintf("cannot use %q: this tool would read another process's; use a command", named)}
		case hidden != "" && exists(meant):
			return dsh.GuardAnswer{Refusal: fmt.Sprintf("cannot use %q: %s", named, hiddenPath), Denied: meant + ": permission denied"}
		}
	}
	if physical != lexical && (tool == "grep" || tool == "glob") { // what it finds would be reported under other paths
		return dsh.GuardAnswer{Refusal: fmt.Sprintf("search %q by that name, with no link before a \"..\"", physical)}
	}
	g.Secrets.WatchNamed(filepath.Base(physical), filepath.Dir(physical), "")
	return dsh.GuardAnswer{}
}

// closedAmong are the files that a search has found and must not show. A search follows no links to files.
func (g *guard) closedAmong(paths []string) (closed []string) {
	dirs := map[string]string{}
	for _, path := range paths {
		dir, name := filepath.Split(g.absolute(path))
		if dirs[dir] == "" {
			dirs[dir] = followLinks(dir)
		}
		if g.rules().hiding(filepath.Join(dirs[dir], name)) != "" {
			closed = append(closed, path)
		}
	}
	return closed
}

// absolute leaves ".." as it is.
func (p Place) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return p.Dir + "/" + path
}
