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
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
)

// Push is where one of the user's branches goes.
type Push struct {
	project, branch, remote string
	// again is the command that goes on after a failure.
	again string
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
		err = fmt.Errorf("%s: %s", program, render.Excerpt(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()), 1500))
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
	p := Push{project: b.Project, branch: b.Name, again: "`troupe land --pr " + run.ShortID(b.Run) + "`"}
	if b.Uncommitted {
		return p, run.Errorf(run.LandRefused, "work that started from your uncommitted files lands in them, so it has no commit to push; land it without --pr")
	}
	remotes := strings.Fields(p.ask(ctx, "remote"))
	wanted := []string{
		p.ask(ctx, "config", "branch."+b.Name+".pushRemote"), p.ask(ctx, "config", "remote.pushDefault"), p.ask(ctx, "config", "branch."+b.Name+".remote"), "origin",
	}
	if i := slices.IndexFunc(wanted, func(name string) bool { return slices.Contains(remotes, name) }); i >= 0 {
		p.remote = wanted[i]
	} else if len(remotes) == 1 {
		p.remote = remotes[0]
	} else {
		return p, run.Errorf(run.LandRefused, "%s has no remote to go to; add one named origin, or set remote.pushDefault. Its work has not moved", b.Name)
	}
	listing, err := p.run(ctx, "", "git", "ls-remote", "--symref", "--", p.remote, "HEAD")
	if err != nil {
		return p, run.Errorf(run.LandRefused, "%s cannot be reached (%v); fix that, or land without --pr. Its work has not moved", p.remote, err)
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
			remedy = fmt.Sprintf("for this work, `git push %s %s:NAME` makes one", render.Word(p.remote), b.Waiting)
		}
		return p, run.Errorf(run.LandRefused, "the work is for %s, the default branch of %s, and a pull request needs a branch of its own. "+
			"Start runs with --branch NAME; %s. Its work has not moved", b.Name, p.remote, remedy)
	}
	return p, nil
}

// Do pushes the branch and proposes it, and says what it has done as it goes. Repeating it is harmless.
func (p Push) Do(ctx context.Context, landed api.Landed, say func(string)) error {
	commit := p.ask(ctx, "rev-parse", "--verify", git.Heads+p.branch)
	if commit == "" {
		return run.Errorf(run.PushFailed, "the branch %s is gone; restore it", p.branch)
	}
	base := p.base(ctx, landed.From)
	works, err := p.proposed(ctx, landed.Works, base)
	if err == nil {
		err = p.checkSigned(ctx, works)
	}
	if err == nil {
		err = p.push(ctx)
	}
	if err != nil {
		return err
	}
	say(fmt.Sprintf("pushed %s to %s on %s", commit, p.branch, p.remote))
	if p.hasHook(ctx) {
		say("note: your pre-push hook was not run, as it could run a worker's code outside the sandbox")
	}
	line, err := p.propose(ctx, works, base)
	if err == nil {
		say(line)
	}
	return err
}

// checkSigned holds back commits that a landing could not sign, since to sign them once they are pushed would take a force.
func (p Push) checkSigned(ctx context.Context, works []api.LandedWork) error {
	for _, w := range works {
		if w.Unsigned == "" || p.ask(ctx, "config", "--type=bool", "commit.gpgSign") != "true" {
			continue
		}
		unpushed, err := p.run(ctx, "", "git", "rev-list", "--ignore-missing", git.Heads+p.branch, "--not", p.tracking(p.branch), "--")
		if err != nil {
			return err
		} else if strings.Contains(unpushed, w.Commit) {
			return run.Errorf(run.PushFailed, "%s was not pushed, as %s. Do that or push it yourself, and then run %s", p.branch, w.Unsigned, p.again)
		}
	}
	return nil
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
// The rest is in the branch's order, which after `land --only` is not that of the merges.
func (p Push) proposed(ctx context.Context, landed []api.LandedWork, base string) (works []api.LandedWork, _ error) {
	listing, err := p.run(ctx, "", "git", "rev-list", "--topo-order", "--no-commit-header", "--encoding=UTF-8", "--format=%H %s", "--max-count=1000", "--ignore-missing",
		git.Heads+p.branch, "--not", cmp.Or(p.headCommit, p.tracking(p.head)), p.tracking(cmp.Or(base, p.head)), "--")
	subjects, age := map[string]string{}, map[string]int{}
	for i, line := range strings.Split(listing, "\n") {
		commit, subject, _ := strings.Cut(line, " ")
		subjects[commit], age[commit], age[subject] = subject, i, i
	}
	for _, w := range landed {
		if subject, has := subjects[w.Commit]; has {
			w.Subject = subject
		} else if !slices.Contains(slices.Collect(maps.Values(subjects)), w.Subject) {
			continue
		}
		works = append(works, w)
	}
	ageOf := func(w api.LandedWork) int {
		if i, has := age[w.Commit]; has {
			return i
		}
		return age[w.Subject]
	}
	slices.SortStableFunc(works, func(a, b api.LandedWork) int { return ageOf(b) - ageOf(a) })
	return works, err
}
