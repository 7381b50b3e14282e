package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/home"
	"troupe/internal/sandbox"
	"troupe/internal/secrets"
)

// openInDSHHome is what DSH tells a model to read in its home.
var openInDSHHome = []string{"AGENTS.md", "skills"}

// reads is the part of a policy that hides credential stores and troupe's state.
func (p Place) reads(ownStores []string) (policy sandbox.Policy) {
	if !p.Config.Sandbox {
		return policy
	}
	env := p.Launch.Env
	open := slices.Concat(p.Config.Readable, ownStores)
	if p.Setup {
		open = slices.Concat(open, secrets.GitLogins(env), sshSettings(env["HOME"]))
	}
	dshHomes := secrets.DSHHomes(env)
	if p.Launch.Home != "" && !slices.Contains(dshHomes, p.Launch.Home) && !home.Contains(p.Launch.Home, env["HOME"]) {
		dshHomes = append(dshHomes, p.Launch.Home)
	}
	for _, dir := range dshHomes {
		for _, name := range openInDSHHome {
			if path := filepath.Join(dir, name); exists(path) {
				open = append(open, path)
			}
		}
	}
	for _, store := range slices.Concat(secrets.Stores(env), dshHomes) {
		// Each hidden path costs every command some time, so the stores of programs that the user lacks are left out.
		if !exists(filepath.Dir(store)) || within(open, store) {
			continue
		}
		policy.Hidden = append(policy.Hidden, store)
		for _, link := range p.linksIn(store) {
			if !within(open, link) {
				policy.Hidden = append(policy.Hidden, link)
			}
		}
	}
	policy.Hidden = append(policy.Hidden, string(p.Home))

	open = slices.Concat(open, p.AlsoReadable, []string{p.pythonDir()})
	if p.Worktree != nil {
		open = append(open, p.Worktree.Root, p.Worktree.Checkout, p.Worktree.GitDir)
	} else {
		open = append(open, home.Project(p.Dir))
	}
	for _, path := range open {
		policy.Readable = append(policy.Readable, followLinks(path))
	}
	return policy
}

// ownStores are the credentials that are the project's own files, and so are masked and not hidden: those that a variable names
// there, and those that a link in a store leads to, in a repository of dotfiles.
func (p Place) ownStores() (own []string) {
	env := p.Launch.Env
	project := p.root()
	if p.Worktree != nil {
		project = p.Worktree.Checkout
	}
	usual := secrets.Stores(env.Only(func(name string) bool { return name == "HOME" || strings.HasPrefix(name, "XDG_") }))
	for _, store := range secrets.Stores(env) {
		if !slices.Contains(usual, store) && within([]string{project}, store) {
			own = append(own, store)
		}
		if p.Worktree != nil {
			continue // no link leads into one
		}
		for _, link := range p.linksIn(store) {
			if target := followLinks(link); home.Contains(p.root(), target) {
				own = append(own, target)
			}
		}
	}
	return own
}

// sshSettings are what ssh reads when the agent has the keys.
func sshSettings(userHome string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(userHome, ".ssh")) // there may be none
	for _, entry := range entries {
		if slices.ContainsFunc([]string{"conf*", "*.conf", "*[._-]config", "known_hosts*", "*.pub"}, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, entry.Name()) // the patterns are valid
			return matches
		}) {
			paths = append(paths, filepath.Join(userHome, ".ssh", entry.Name()))
		}
	}
	return paths
}

// linksIn are the links in a directory, as a manager of dotfiles makes them, but for those to what no worker can do without.
func (p Place) linksIn(dir string) (links []string) {
	entries, _ := os.ReadDir(dir) // it may be a file, or missing
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err == nil && (info.Mode().IsRegular() && !isProgram(path) || info.IsDir() && !p.needs(followLinks(path))) {
			links = append(links, path)
		}
	}
	return links
}

// needs reports whether a directory holds the user's home, the project, temporary files, troupe's caches or programs.
func (p Place) needs(dir string) bool {
	env := p.Launch.Env
	needed := slices.Concat([]string{env["HOME"], p.root(), p.CacheDir, env["TMPDIR"]}, systemTempDirs(), filepath.SplitList(env["PATH"]))
	if p.Worktree != nil {
		needed = append(needed, p.Worktree.Root, p.Worktree.Checkout, p.Worktree.GitDir)
	}
	return slices.ContainsFunc(needed, func(path string) bool { return filepath.IsAbs(path) && home.Contains(dir, followLinks(path)) })
}

// isProgram goes by the start of a script, ELF and Mach-O, since on a Windows drive every file is executable.
func isProgram(path string) bool {
	start := string(secrets.ReadTarget(path, 4))
	return strings.HasPrefix(start, "#!") || slices.Contains([]string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00"}, start)
}

// within reports whether one of dirs holds path, by that name or by another.
func within(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return home.Contains(dir, path) || exists(path) && home.Contains(followLinks(dir), followLinks(path))
	})
}

// followLinks follows the links in as much of an absolute path as exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // Canonical alone would drop a ".." before it follows a link
		if resolved, err = home.Canonical(resolved); err == nil {
			return resolved
		}
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

// readRules answer for one path what a policy does for a command.
type readRules struct{ hidden, open []string }

func rulesOf(policy sandbox.Policy) (r readRules) {
	for _, path := range policy.Hidden {
		r.hidden = append(r.hidden, followLinks(path))
	}
	r.open = slices.Concat(policy.Readable, policy.Writable)
	return r
}

// hiding is the hidden path that closes a resolved one, or empty.
func (r readRules) hiding(path string) string {
	longest := func(dirs []string) (found string) {
		for _, dir := range dirs {
			if len(dir) > len(found) && home.Contains(dir, path) {
				found = dir
			}
		}
		return found
	}
	if hidden := longest(r.hidden); len(hidden) > len(longest(r.open)) {
		return hidden
	}
	return ""
}
