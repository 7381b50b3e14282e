package quarantine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/home"
)

// hookNames are what git runs in a directory of hooks, and the two scripts that all of husky's hooks there run.
var hookNames = []string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit",
	"pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update", "proc-receive", "post-receive", "post-update",
	"reference-transaction", "push-to-checkout", "pre-auto-gc", "post-rewrite", "sendemail-validate", "fsmonitor-watchman", "post-index-change",
	"p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit", "h", "husky.sh",
}

// hookDirs are the directories among a checkout's files from which its git runs hooks. Each ends in a slash, which tells it from a git directory.
func hookDirs(root string) (dirs []string) {
	gitDir, common := git.Dirs(root)
	if common == "" {
		return nil
	}
	s := scan{}
	s.addSettings(common, common, filepath.Join(common, "config"))
	s.addSettings(common, gitDir, filepath.Join(gitDir, "config.worktree"))
	var named []string
	for _, f := range s {
		for line := range strings.Lines(f.Content) {
			if name, value := settingOf(line); f.Kind == settings && name == "hookspath" && value != "" {
				named = append(named, value)
			}
		}
	}
	if len(named) == 0 {
		named = []string{filepath.Join(common, "hooks")} // it may be a link
	}
	for _, dir := range named {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(root, dir)
		}
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			dir = target
		}
		if home.Contains(root, dir) && !home.Contains(common, dir) {
			dirs = append(dirs, filepath.Clean(dir)+"/")
			if filepath.Base(dir) == "_" && dir != root { // husky's hooks run those of the same names one level up
				dirs = append(dirs, filepath.Dir(dir)+"/")
			}
		}
	}
	return dirs
}

func (s scan) addCheckoutHooks(dir string) {
	for _, name := range hookNames {
		s.add(dir+name, checkoutHook)
	}
}

// Hooks are those among some paths from a checkout that its git runs.
func Hooks(root string, paths []string) (hooks []string) {
	dirs := hookDirs(root)
	for _, path := range paths {
		whole := filepath.Join(root, path)
		if dir, name := filepath.Split(whole); slices.Contains(dirs, dir) && slices.Contains(hookNames, name) {
			if _, err := os.Lstat(whole); err == nil {
				hooks = append(hooks, path)
			}
		}
	}
	return hooks
}
