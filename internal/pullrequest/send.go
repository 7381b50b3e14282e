package pullrequest

import (
	"context"
	"os"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/githooks"
	"troupe/internal/render"
	"troupe/internal/run"
)

// push runs no hook: one would have the user's logins, and may be, or may run, what a worker has written.
func (p Push) push(ctx context.Context) error {
	ref, noHooks := git.Heads+p.branch, []string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}
	for key := range strings.Lines(p.ask(ctx, "config", "--name-only", "--get-regexp", `^hook\..+\.command$`)) {
		noHooks = append(noHooks, "-c", strings.TrimSuffix(strings.TrimSpace(key), "command")+"enabled=false")
	}
	// LFS would upload its files from the pre-push hook.
	if p.ask(ctx, "grep", "-l", "filter=lfs", ref, "--", ":(glob)**/.gitattributes") != "" {
		if _, err := p.run(ctx, "", "git", append(noHooks, "lfs", "push", "--", p.remote, ref)...); err != nil {
			return run.Errorf(run.PushFailed, "the LFS files of %s were not pushed (%v). The work has landed; fix that, and run %s", p.branch, err, p.again)
		}
	}
	args := slices.Concat(noHooks, []string{"push", "--porcelain", "--no-verify", "--no-follow-tags"})
	if p.ask(ctx, "config", "branch."+p.branch+".merge") == "" {
		args = append(args, "--set-upstream")
	}
	// With no plus before it, the refspec never forces, whatever the remote's settings say.
	output, err := p.run(ctx, "", "git", append(args, "--", p.remote, ref+":"+ref)...)
	switch {
	case err != nil && strings.Contains(output, "\t[rejected]"):
		return run.Errorf(run.PushFailed, "%s on %s has commits that yours lacks, and troupe never forces a push. The work has landed. If you have rewritten "+
			"the branch, push it yourself; otherwise run `git pull --rebase %s %s` on it. Then run %s", p.branch, p.remote, render.Word(p.remote), render.Word(p.branch), p.again)
	case err != nil:
		return run.Errorf(run.PushFailed, "%s was not pushed (%v %s). The work has landed; fix that, and run %s", p.branch, err, render.Excerpt(output, 1000), p.again)
	}
	return nil
}

// hasHook reports whether the user's own push would have run one.
func (p Push) hasHook(ctx context.Context) bool {
	repo, err := git.New("git", os.Environ(), nil).Open(ctx, p.project)
	if err != nil {
		return false
	}
	hooks, _ := githooks.OfPush(ctx, repo) // it is only for a note
	return len(hooks.Names) > 0
}
