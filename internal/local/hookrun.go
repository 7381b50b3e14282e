package local

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/commitmsg"
	"troupe/internal/git"
	"troupe/internal/githooks"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/secrets"
)

const (
	// notFound is the shell's status for a missing program.
	notFound    = 127
	messageFile = ".git/COMMIT_EDITMSG"
	stagedFile  = ".git/TROUPE_STAGED"
	// restage does what a user does after a hook has mended files and failed.
	restage = "git diff --cached --name-only --no-renames -z | git update-index --add --remove -z --stdin; "
)

// hookRun is what `git commit` would do on a branch at v.Base with v.Commit staged, in the queue's worktree and the sandbox.
type hookRun struct {
	*checker
	hooks  githooks.Hooks
	v      node.Verification
	branch string
	// messages are tried in turn.
	messages []string
	// provided is true of what `copy` and `setup` write. screen keeps out what a hook has staged and a worker could not.
	provided func(file string) bool
	screen   *screen
}

// hooked is a commit that the hooks have let through. message is what they made of chosen.
type hooked struct{ tree, chosen, message string }

func (h hookRun) run(ctx context.Context) (passed hooked, fault *run.Fault, _ error) {
	worktree, err := h.prepare(ctx, h.v)
	if err != nil {
		return passed, nil, err
	}
	if setup := h.v.Rules.Setup; setup != "" {
		step := run.Fault{Code: run.SetupFailed, Command: run.Check{Command: setup}}
		if step.Result, err = h.step(ctx, h.v, step, io.Discard); err == nil && step.Result.Failure != "" && !step.Result.Final {
			step.Result, err = h.step(ctx, h.v, step, io.Discard) // it may be a flake
		}
		if err != nil || step.Result.Failure != "" {
			return passed, &step, err
		}
	}
	bySetup, err := worktree.Edited(ctx)
	if err != nil {
		return passed, nil, err
	}
	if err := worktree.Unlink(ctx, h.branch, h.v.Base, h.hooks.Path); err != nil {
		return passed, nil, err
	}
	installed, err := h.hooks.Install(h.dir)
	if err != nil {
		return passed, nil, fmt.Errorf("copy your hooks: %w", err)
	}
	changes, err := h.repo.Changes(ctx, h.v.Base, h.v.Commit)
	if err != nil {
		return passed, nil, err
	}
	staged, fault, err := h.preCommit(ctx)
	if err == nil && fault == nil {
		passed, fault, err = h.commitMsg(ctx)
	}
	if err != nil || fault != nil {
		return passed, fault, err
	}
	wanted := map[string]bool{}
	for _, file := range staged {
		wanted[file] = !h.provided(file)
	}
	for _, file := range git.Paths(changes) {
		wanted[file] = true
	}
	for _, file := range slices.AppendSeq(installed, maps.Keys(bySetup)) {
		wanted[file] = false
	}
	h.screen.isWork = func(file string) bool { return wanted[file] }
	result, err := worktree.Screened(h.screen.pass).Stage(ctx, h.screen.isWork)
	passed.tree = result.Tree
	return passed, nil, err
}

// preCommit returns the files that the hook has staged.
func (h hookRun) preCommit(ctx context.Context) (staged []string, fault *run.Fault, err error) {
	if !slices.Contains(h.hooks.Names, githooks.PreCommit) {
		return nil, nil, nil
	}
	script := "git hook run pre-commit && git diff --cached --name-only --no-renames -z " + h.v.Commit + " -- >" + stagedFile
	if fault, err = h.hook(ctx, githooks.PreCommit, script); err == nil && fault != nil && !fault.Result.Final {
		fault, err = h.hook(ctx, githooks.PreCommit, restage+script)
	}
	return strings.Split(h.read(stagedFile, 8<<20), "\x00"), fault, err
}

// commitMsg finds the first message that the hook accepts. Otherwise the fault is that of the last one.
func (h hookRun) commitMsg(ctx context.Context) (passed hooked, fault *run.Fault, _ error) {
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return passed, nil, err
	}
	defer root.Close()
	for _, message := range h.messages {
		if !slices.Contains(h.hooks.Names, githooks.CommitMsg) {
			return hooked{chosen: message, message: message}, nil, nil
		}
		_ = root.Remove(messageFile) // a hook may have left anything there
		if err := root.WriteFile(messageFile, []byte(message+"\n"), 0o600); err != nil {
			return passed, nil, err
		}
		if fault, err = h.hook(ctx, githooks.CommitMsg, "git hook run commit-msg -- "+messageFile); err != nil {
			return passed, nil, err
		} else if fault == nil {
			if passed = (hooked{chosen: message, message: h.readMessage()}); passed.message != "" {
				return passed, nil, nil
			}
			fault = &run.Fault{Code: run.CheckFailed, Hook: githooks.CommitMsg, Result: run.CommandResult{Failure: "left it empty"}}
		}
		subject, _, _ := strings.Cut(message, "\n")
		if fault.Result.Failure = fmt.Sprintf("was given %q, and %s", render.Excerpt(subject, 100), fault.Result.Failure); fault.Result.Final {
			break
		}
	}
	return hooked{}, fault, nil
}

func (h hookRun) readMessage() string {
	return strings.TrimSpace(render.Printable(h.MaskKeys(h.read(messageFile, 2*commitmsg.MaxGiven))))
}

// read takes a file that a hook may have replaced, and follows no link.
func (h hookRun) read(name string, limit int64) string {
	if info, err := os.Lstat(filepath.Join(h.dir, ".git")); err != nil || !info.IsDir() {
		return ""
	}
	return string(secrets.ReadStart(filepath.Join(h.dir, name), limit))
}

func (h hookRun) hook(ctx context.Context, name, script string) (*run.Fault, error) {
	h.report.Activity("running the " + name + " hook")
	result, err := h.placeIn("").Run(ctx, h.Leashes, h.v.Slot, script, h.v.Rules.Limit, io.Discard)
	if err != nil || result.Failure == "" {
		return nil, err
	}
	return &run.Fault{Code: run.CheckFailed, Hook: name, Result: result}, nil
}
