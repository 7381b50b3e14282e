package quarantine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/home"
)

// kind is how git would come to run something because of a file.
type kind int

const (
	hook kind = iota
	settings
	rebaseSteps
	// redirection is a file or a link that sends git elsewhere for its hooks and settings.
	redirection
	// checkoutHook is a hook among the checkout's files.
	checkoutHook
)

// file is one that git may run, or that may tell it to. Its fields are stored.
type file struct {
	Kind kind
	Mode fs.FileMode
	// Content is the file's, also through a link to settings. Target is a link's.
	Content, Target string
}

// scan is such files of a git directory, and of those of its submodules and linked worktrees, by path.
type scan map[string]file

func scanDir(top string) scan {
	s := scan{}
	if strings.HasSuffix(top, "/") { // one of hookDirs
		s.addCheckoutHooks(top)
	} else {
		s.addGitDir(top, top)
	}
	return s
}

func (s scan) addGitDir(top, dir string) {
	s.addSettings(top, dir, filepath.Join(dir, "config"))
	s.addSettings(top, dir, filepath.Join(dir, "config.worktree"))
	s.addHooks(filepath.Join(dir, "hooks"))
	s.add(filepath.Join(dir, "rebase-merge", "git-rebase-todo"), rebaseSteps)
	commondir := filepath.Join(dir, "commondir")
	if f, found := s.add(commondir, redirection); found && dir != top && strings.TrimSpace(f.Content) == "../.." && f.Target == "" {
		delete(s, commondir) // as `git worktree add` writes it
	}
	s.addBelow(top, filepath.Join(dir, "worktrees"))
	s.addBelow(top, filepath.Join(dir, "modules"))
}

// addBelow looks for git directories at any depth, since a submodule's name may have slashes.
func (s scan) addBelow(top, dir string) {
	entries, _ := os.ReadDir(dir) // most have none
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type() == fs.ModeSymlink {
			s.add(path, redirection)
		} else if _, err := os.Lstat(filepath.Join(path, "HEAD")); err == nil {
			s.addGitDir(top, path)
		} else if entry.IsDir() {
			s.addBelow(top, path)
		}
	}
}

func (s scan) addHooks(path string) {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		s.add(path, hook)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil && os.Chmod(path, 0o755) == nil { // git runs the hooks of a directory that it cannot list
		entries, _ = os.ReadDir(path)
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			s.addHooks(filepath.Join(path, entry.Name()))
		}
	}
}

// addSettings also adds the included files and the directory of hooks that they name, where those are within top.
func (s scan) addSettings(top, gitDir, path string) {
	if _, seen := s[path]; seen {
		return
	}
	f, _ := s.add(path, settings)
	for line := range strings.Lines(f.Content) {
		name, value := settingOf(line)
		from := func(dir string) string {
			if filepath.IsAbs(value) {
				return filepath.Clean(value)
			}
			return filepath.Join(dir, value)
		}
		switch name {
		case "path":
			if included := from(filepath.Dir(path)); mayName(top, included) {
				s.addSettings(top, gitDir, included)
			}
		case "hookspath":
			if hooks := from(filepath.Dir(gitDir)); mayName(top, hooks) {
				s.addHooks(hooks)
			}
		}
	}
}

func settingOf(line string) (name, value string) {
	name, value, _ = strings.Cut(line, "=")
	return strings.ToLower(strings.TrimSpace(name)), strings.Trim(value, " \t\r\n\"")
}

// mayName keeps a setting from having git's own files taken for hooks or settings, and set aside.
func mayName(top, path string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, top+"/"), "/")
	switch first {
	case "objects", "refs", "logs", "reftable", "modules", "worktrees", "lfs", "index", "HEAD", "packed-refs":
		return false
	}
	return path != top && home.Contains(top, path)
}

func (s scan) add(path string, k kind) (f file, found bool) {
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() {
		return f, false
	}
	f = file{Kind: k, Mode: info.Mode()}
	if info.Mode()&fs.ModeSymlink != 0 {
		f.Target, _ = os.Readlink(path) // it has just gone
		if k == settings {
			info, err = os.Stat(path)
		}
	}
	if err == nil && info.Mode().IsRegular() {
		content, _ := os.ReadFile(path) // its mode still shows a change
		f.Content = string(content)
	}
	s[path] = f
	return f, true
}
