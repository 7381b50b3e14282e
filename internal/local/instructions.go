package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/render"
)

// instructionFiles are the names under which DSH looks for a project's instructions, in any directory.
var instructionFiles = [...]string{"AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"}

// maxInstructions is the size of the largest such file that DSH reads.
const maxInstructions = 1 << 20

// copyInstructions gives a new worktree the instruction files that git ignores in the user's checkout. They are never committed.
func (w *worktree) copyInstructions(ctx context.Context) error {
	root, err := os.OpenRoot(w.run.Worktree)
	if err != nil {
		return err
	}
	defer root.Close()
	// git would search all the ignored directories too, and most projects need no git here.
	var globs []string
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	err = fs.WalkDir(root.FS(), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		for _, name := range instructionFiles {
			if path := filepath.Join(dir, name); exists(filepath.Join(w.repo.Root, path)) && !exists(filepath.Join(w.run.Worktree, path)) {
				globs = append(globs, literal.Replace(path))
			}
		}
		return nil
	})
	if err != nil || len(globs) == 0 {
		return err
	}
	paths, err := w.repo.Ignored(ctx, globs)
	for _, path := range paths {
		text, unread := readInstructions(filepath.Join(w.repo.Root, path))
		if unread != nil {
			w.report.Note("the worker did not get " + render.List([]string{path}) + ": " + unread.Error())
			continue
		}
		if err := root.WriteFile(path, text, 0o600); err != nil {
			return err
		}
		if w.record.Provided == nil {
			w.record.Provided = map[string]string{}
		}
		w.record.Provided[path], w.record.Copied = stamp(filepath.Join(w.run.Worktree, path)), append(w.record.Copied, path)
	}
	return err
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
