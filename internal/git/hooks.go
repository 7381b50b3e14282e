package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// HooksDir is where the user's own git looks for hooks, with links resolved. It need not exist.
func (r *Repo) HooksDir(ctx context.Context) (string, error) {
	values, err := r.list(ctx, "config", "-z", "--type=path", "--get-all", "core.hooksPath")
	dir := filepath.Join(r.Common, "hooks")
	if len(values) > 1 { // the last is troupe's own, which turns them off
		if dir = values[len(values)-2]; isRelative(dir) {
			dir = filepath.Join(r.Root, dir)
		}
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return dir, err
}

// Unlink gives a worktree a repository of its own, which borrows the user's objects, and in which a hook may stage and stash.
// It has a branch at parent, and the worktree's commit staged on that. Stage and Reset take it away again.
func (w *Worktree) Unlink(ctx context.Context, branch, parent, hooksPath string) error {
	refs, err := w.repo.read(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return err
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	files := map[string]string{
		"HEAD": "ref: " + Heads + branch, Heads + branch: parent, "packed-refs": refs,
		"objects/info/alternates": filepath.Join(w.repo.Common, "objects"),
		"config": fmt.Sprintf("[include]\npath = \"%s\"\n[core]\nrepositoryFormatVersion = 1\nbare = false\nfsmonitor = false\nhooksPath = \"%s\"\n"+
			"[extensions]\nobjectFormat = %s\n[commit]\ngpgSign = false", quote(filepath.Join(w.repo.Common, "config")), quote(hooksPath), w.repo.format),
	}
	for name, content := range files {
		if content != "" {
			files[name] += "\n"
		}
	}
	for name, from := range map[string]string{
		"index": w.admin, "info/sparse-checkout": w.admin, "shallow": w.repo.Common, "info/exclude": w.repo.Common, "info/attributes": w.repo.Common,
	} {
		if content, err := os.ReadFile(filepath.Join(from, name)); err == nil {
			files[name] = string(content)
		} else if name == "index" {
			return err
		}
	}
	gitDir := filepath.Join(w.dir, ".git")
	if err := RemoveAll(gitDir); err != nil {
		return err
	}
	for name, content := range files {
		file := filepath.Join(gitDir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
