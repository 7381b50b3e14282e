package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Remotes starts the full name of every remote-tracking branch, and Tags that of every tag.
const (
	Remotes = "refs/remotes/"
	Tags    = "refs/tags/"
)

// Ref is a ref's full name and what it points at. Symbolic is set if it only stands for another.
type Ref struct {
	Name, ID string
	Symbolic bool
}

// Refs lists the branches, tags and remote-tracking branches. Unlike Resolve it tells letter case apart on any disk.
func (r *Repo) Refs(ctx context.Context) (refs []Ref, _ error) {
	output, err := r.read(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", Heads, Remotes, Tags)
	for line := range strings.Lines(output) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), " "); len(fields) == 3 {
			refs = append(refs, Ref{Name: fields[0], ID: fields[1], Symbolic: fields[2] != ""})
		}
	}
	return refs, err
}

// IsBranchName reports whether git takes a name for a branch, and as it is written.
func (r *Repo) IsBranchName(ctx context.Context, name string) (bool, error) {
	if strings.HasPrefix(name, "-") || name == "@" || name == "HEAD" {
		return false, nil
	}
	return r.holds(ctx, "check-ref-format", Heads+name)
}

// MakeBranch makes a branch at a commit, or at a remote-tracking branch, which it then follows where git can tell its remote.
func (r *Repo) MakeBranch(ctx context.Context, name, start string) error {
	if strings.HasPrefix(start, Remotes) && r.run(ctx, "branch", "--quiet", "--track", "--", name, start) == nil {
		return nil
	}
	return r.run(ctx, "branch", "--quiet", "--no-track", "--", name, start)
}

// InUse names a worktree that has a branch checked out, or that is rebasing or bisecting it and so will return to it.
func (r *Repo) InUse(ctx context.Context, branch string) (dir string, _ error) {
	if _, dir, err := r.Inspect(ctx, branch); err != nil || dir != "" {
		return dir, err
	}
	linked, _ := os.ReadDir(filepath.Join(r.Common, "worktrees")) // without it there is only the main one
	admins := []string{r.Common}
	for _, entry := range linked {
		admins = append(admins, filepath.Join(r.Common, "worktrees", entry.Name()))
	}
	for _, admin := range admins {
		for _, file := range []string{"rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"} {
			content, _ := os.ReadFile(filepath.Join(admin, file)) // it exists only meanwhile
			if lines := strings.Split(string(content), "\n"); !slices.Contains(lines, Heads+branch) && !slices.Contains(lines, branch) {
				continue
			}
			if link, err := os.ReadFile(filepath.Join(admin, "gitdir")); err == nil {
				return filepath.Dir(strings.TrimSpace(string(link))), nil
			}
			return strings.TrimSuffix(admin, "/.git"), nil
		}
	}
	return "", nil
}
