// Package pullrequest pushes a branch, and opens or updates its pull request.
//
// It runs in the user's own command, with their terminal and logins. The daemon, which is all that a model can ask, has no code to push.
package pullrequest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/githooks"
	"troupe/internal/render"
	"troupe/internal/run"
)

// Push is where one of the user's branches goes.
type Push struct {
	project, branch, remote string
	// head is the remote's default branch, and headCommit where that is. Both are empty for an empty remote.
	head, headCommit string
}

// run gives a program's output. Its error has the program's own words.
func (p Push) run(ctx context.Context, input, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.project, strings.NewReader(input), &stdout, &stderr
	cmd.Env = append(git.OutsideHook(os.Environ()), "PWD="+p.project, "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=", "NO_COLOR=1")
	// SIGTERM lets git remove its lock files.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) { // ssh may keep a connection open
		err = nil
	} else if err != nil {
		err = fmt.Errorf("%s %s: %s", program, args[0], render.Excerpt(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()), 1500))
	}
	return strings.TrimSpace(stdout.String()), err
}

// ask is git's answer, or empty if it has none.
func (p Push) ask(ctx context.Context, args ...string) string {
	output, err := p.run(ctx, "", "git", args...)
	if err != nil {
		return ""
	}
	return output
}

// Plan finds where a branch goes, or refuses it before anything has landed.
func Plan(ctx context.Context, b api.Branch) (Push, error) {
	p := Push{project: b.Project, branch: b.Name}
	remotes := strings.Fields(p.ask(ctx, "remote"))
	wanted := []string{
		p.ask(ctx, "config", "branch."+b.Name+".pushRemote"), p.ask(ctx, "config", "remote.pushDefault"), p.ask(ctx, "config", "branch."+b.Name+".remote"), "origin",
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return slices.Contains(remotes, name) }); i >= 0 {
		p.remote = wanted[i]
	} else if len(remotes) == 1 {
		p.remote = remotes[0]
	} else {
		return p, run.Errorf(run.LandRefused, "%s has no remote to go to; add one named origin, or set remote.pushDefault. Nothing was changed", b.Name)
	}
	listing, err := p.run(ctx, "", "git", "ls-remote", "--symref", "--", p.remote, "HEAD")
	if err != nil {
		return p, run.Errorf(run.LandRefused, "%s cannot be reached (%v); fix that, or land without --pr. Nothing was changed", p.remote, err)
	}
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[2] == "HEAD" {
			p.head = strings.TrimPrefix(fields[1], git.Heads)
		} else if len(fields) == 2 && fields[1] == "HEAD" {
			p.headCommit = fields[0]
		}
	}
	if b.Name == p.head || p.head == "" && (b.Name == "main" || b.Name == "master") {
		remedy := "name a run of another branch"
		if b.Waiting != "" {
			remedy = fmt.Sprintf("for this work, `git push %s %s:NAME` makes one", p.remote, b.Waiting)
		}
		return p, run.Errorf(run.LandRefused, "the work is for %s, the default branch of %s, and a pull request needs a branch of its own. "+
			"Start runs with --branch NAME; %s. Nothing was changed", b.Name, p.remote, remedy)
	}
	return p, nil
}

// Do pushes the branch and proposes it, and says what it has done as it goes. Repeating it is harmless.
func (p Push) Do(ctx context.Context, b api.Branch, say func(string)) error {
	commit := p.ask(ctx, "rev-parse", "--verify", git.Heads+p.branch)
	if commit == "" {
		return run.Errorf(run.PushFailed, "the branch %s is gone; restore it", p.branch)
	}
	base := p.base(ctx, b.From)
	landed := p.proposed(ctx, b.Landed, base)
	if err := p.checkHooks(ctx, landed); err != nil {
		return err
	}
	// With no plus before it, the refspec never forces, whatever the remote's settings say.
	args := []string{"push", "--porcelain", "--no-follow-tags"}
	if p.ask(ctx, "config", "branch."+p.branch+".merge") == "" {
		args = append(args, "--set-upstream")
	}
	output, err := p.run(ctx, "", "git", append(args, "--", p.remote, git.Heads+p.branch+":"+git.Heads+p.branch)...)
	switch {
	case err != nil && strings.Contains(output, "\t[rejected]"):
		return run.Errorf(run.PushFailed, "%s on %s has commits that yours lacks, and troupe never forces a push. The work has landed; "+
			"run `git pull --rebase %[2]s %[1]s` on that branch, and `troupe land --pr` again", p.branch, p.remote)
	case err != nil:
		return run.Errorf(run.PushFailed, "%s was not pushed (%v %s). The work has landed; fix that, and run `troupe land --pr` again", p.branch, err, render.Excerpt(output, 1000))
	}
	say(fmt.Sprintf("pushed %s to %s on %s", commit, p.branch, p.remote))
	line, err := p.propose(ctx, landed, base)
	if err == nil {
		say(line)
	}
	return err
}

// base is the branch that this one was made from, if the remote has that. Otherwise it is empty, and gh chooses.
func (p Push) base(ctx context.Context, from string) string {
	if chosen := p.ask(ctx, "config", "branch."+p.branch+".gh-merge-base"); chosen != "" {
		return chosen
	}
	if from == "" || from == p.head || p.ask(ctx, "remote") != p.remote || p.ask(ctx, "ls-remote", "--", p.remote, git.Heads+from) == "" {
		return ""
	}
	return from
}

func (p Push) tracking(branch string) string { return "refs/remotes/" + p.remote + "/" + branch }

// proposed leaves out the work that the base has, or that the branch has lost. A rebase keeps a commit's subject.
func (p Push) proposed(ctx context.Context, landed []api.LandedWork, base string) []api.LandedWork {
	args := []string{"rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%H %s", "--max-count=1000", "--ignore-missing", git.Heads + p.branch}
	commits := strings.Split(p.ask(ctx, append(args, "--not", cmp.Or(p.headCommit, p.tracking(p.head)), p.tracking(cmp.Or(base, p.head)), "--")...), "\n")
	return slices.DeleteFunc(slices.Clone(landed), func(w api.LandedWork) bool {
		return !slices.ContainsFunc(commits, func(line string) bool {
			commit, subject, _ := strings.Cut(line, " ")
			return commit == w.Commit || subject == w.Subject
		})
	})
}

// checkHooks refuses a push that would run, with the user's logins, a hook that a worker has just written.
func (p Push) checkHooks(ctx context.Context, landed []api.LandedWork) error {
	repo, err := git.New("git", os.Environ(), nil).Open(ctx, p.project)
	if err != nil {
		return err
	}
	hooks, err := githooks.OfPush(ctx, repo)
	if err != nil || p.ask(ctx, "branch", "--show-current") != p.branch {
		return err
	}
	// A file that the user has already pushed as it is has had their look.
	harmless := func(file string) bool {
		return !hooks.Defines(file) ||
			p.ask(ctx, "rev-parse", "--verify", git.Heads+p.branch+":"+file) == p.ask(ctx, "rev-parse", "--verify", p.tracking(p.branch)+":"+file)
	}
	for _, w := range landed {
		changes, _ := repo.Changes(ctx, w.Commit+"^", w.Commit) // git may have pruned one that was rebased long ago
		if edited := slices.DeleteFunc(git.Paths(changes), harmless); len(edited) > 0 {
			return run.Errorf(run.PushFailed, "a worker has changed %s, which decides what your hooks run in a push, outside the sandbox. The work has landed; "+
				"read that change, `git push` it yourself, and run `troupe land --pr` again", render.List(edited))
		}
	}
	return nil
}
