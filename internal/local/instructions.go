package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/render"
)

// instructionFiles are the names under which DSH looks for a project's instructions, in any directory.
var instructionFiles = [...]string{"AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"}

// maxInstructions is the size of the largest such file that DSH reads.
const maxInstructions = 1 << 20

// instructions are the instruction files that git ignores in the user's checkout, in the directories of a commit.
func (w *worktree) instructions(ctx context.Context, commit string) (map[string][]byte, error) {
	dirs, err := w.repo.Dirs(ctx, commit)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, dir := range append(dirs, ".") {
		for _, name := range instructionFiles {
			if path := filepath.Join(dir, name); exists(filepath.Join(w.repo.Root, path)) {
				found = append(found, path)
			}
		}
	}
	// git would search all the ignored directories too, and most projects commit all that they have.
	globs, err := w.repo.Lacking(ctx, commit, found)
	if err != nil || len(globs) == 0 {
		return nil, err
	}
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	for i, path := range globs {
		globs[i] = literal.Replace(path)
	}
	paths, err := w.repo.Ignored(ctx, globs)
	files := map[string][]byte{}
	for _, path := range paths {
		if text, unread := readInstructions(filepath.Join(w.repo.Root, path)); unread != nil {
			w.report.Note("the worker did not get " + render.List([]string{path}) + ": " + unread.Error())
		} else {
			files[path] = text
		}
	}
	return files, err
}

// writeInstructions gives a new worktree those that it lacks. They are never committed.
func writeInstructions(files map[string][]byte, p *Provision) error {
	root, err := os.OpenRoot(p.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	p.Provided = map[string]string{}
	for path, text := range files {
		if whole := filepath.Join(p.Dir, path); exists(filepath.Dir(whole)) && !exists(whole) { // a sparse checkout lacks some directories
			if err := root.WriteFile(path, text, 0o600); err != nil {
				return err
			}
			p.Provided[path], p.Copied = stamp(whole), append(p.Copied, path)
		}
	}
	return nil
}

// readInstructions follows a link, as into the user's dotfiles, but not to a file that may be a secret.
func readInstructions(path string) ([]byte, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxInstructions || !strings.EqualFold(filepath.Ext(path), ".md") {
		return nil, errors.New("it must be, or link to, a .md file of at most 1 MiB")
	}
	return os.ReadFile(path)
}
