// Package git runs the git program, in such a way that nothing a worker can write gets to steer it.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"troupe/internal/lazy"
)

// Git is the program, with an environment and a place to run it.
type Git struct {
	program string
	env     []string
	hold    *os.File
	dir     string
	options []string
	// stderr, if set, takes a command's complaints in place of a pipe.
	stderr *os.File
}

var (
	// locating matches the variables that tie git to one repository or one command, as git sets them for a hook or an alias.
	locating = lazy.Regexp(`^GIT_(DIR|(IMPLICIT_)?WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|` +
		`QUARANTINE_PATH|GRAFT_FILE|SHALLOW_FILE|NAMESPACE|PREFIX|INTERNAL_SUPER_PREFIX|REFLOG_ACTION|\w+_PATHSPECS)$`)
	// distorting matches those that would change what git reads or prints.
	distorting = lazy.Regexp(`^GIT_(CONFIG|DIFF_OPTS|ATTR_SOURCE|TRACE\w*)$`)
)

// OutsideHook is an environment without what git adds for a hook, with which git in a worktree would use the user's index.
func OutsideHook(env []string) []string {
	// A commit's hooks also get its author and date, which are not those of later commits.
	committing := slices.ContainsFunc(env, func(pair string) bool { return strings.HasPrefix(pair, "GIT_INDEX_FILE=") })
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return locating().MatchString(name) || committing && strings.HasPrefix(name, "GIT_AUTHOR_")
	})
}

// New is a program run in a user's environment. Each of its processes inherits hold, which may be nil.
func New(program string, env []string, hold *os.File) Git {
	g := Git{program: program, hold: hold}
	for _, pair := range OutsideHook(env) {
		name, value, _ := strings.Cut(pair, "=")
		if name == "PATH" { // a relative entry would find programs in a worktree
			pair = "PATH=" + strings.Join(slices.DeleteFunc(filepath.SplitList(value), isRelative), ":")
		}
		if !distorting().MatchString(name) {
			g.env = append(g.env, pair)
		}
	}
	return g.withEnv("LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0").withConfig(
		"core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false",
		"gc.auto=0", "maintenance.auto=false")
}

func isRelative(path string) bool { return !filepath.IsAbs(path) }

func (g Git) in(dir string, options ...string) Git {
	g.dir, g.options = dir, slices.Concat(g.options, options)
	return g
}

func (g Git) withEnv(pairs ...string) Git {
	g.env = slices.Concat(g.env, pairs)
	return g
}

func (g Git) withConfig(pairs ...string) Git {
	for _, pair := range pairs {
		g = g.in(g.dir, "-c", pair)
	}
	return g
}

// Error is a git command that failed.
type Error struct {
	command, complaint string
	status             int
}

func (e *Error) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.complaint) }

func exitedWith(err error, status int) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.status == status
}

func (g Git) stream(ctx context.Context, input string, output io.Writer, args ...string) error {
	if input == "" {
		return g.pipe(ctx, nil, output, args...)
	}
	return g.pipe(ctx, strings.NewReader(input), output, args...)
}

func (g Git) pipe(ctx context.Context, input io.Reader, output io.Writer, args ...string) error {
	if _, err := os.Stat(g.dir); err != nil {
		return fmt.Errorf("%s is gone; restore it", g.dir)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, g.program, slices.Concat(g.options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, g.env, input, output, &stderr
	if g.stderr != nil {
		cmd.Stderr = g.stderr
	}
	if g.hold != nil {
		cmd.ExtraFiles = []*os.File{g.hold}
	}
	// SIGTERM lets git remove its lock files, but for one that it is just making. So a quick command is left to finish.
	const grace = 2 * time.Second
	cmd.WaitDelay = grace + 3*time.Second
	cmd.Cancel = func() error {
		time.AfterFunc(grace, func() { _ = cmd.Process.Signal(syscall.SIGTERM) }) // it fails once git has been waited for
		return nil
	}
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !exited:
		return fmt.Errorf("run git: %w", err)
	}
	const longest = 1500
	if g.stderr != nil {
		_, _ = stderr.ReadFrom(io.NewSectionReader(g.stderr, 0, 1<<20)) // the exit status stands in for it
	}
	complaint := strings.Join(strings.Fields(stderr.String()), " ")
	if complaint == "" {
		complaint = exit.String()
	}
	return &Error{command: args[0], complaint: strings.ToValidUTF8(complaint[:min(len(complaint), longest)], ""), status: exit.ExitCode()}
}

// feed returns a command's output without its last line break, also if it failed.
func (g Git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var output strings.Builder
	err := g.stream(ctx, input, &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

func (g Git) read(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

func (g Git) run(ctx context.Context, args ...string) error { return g.stream(ctx, "", nil, args...) }

// holds runs a command that answers yes or no.
func (g Git) holds(ctx context.Context, args ...string) (bool, error) {
	err := g.run(ctx, args...)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// list splits the output of a command that is given -z.
func (g Git) list(ctx context.Context, args ...string) ([]string, error) {
	output, err := g.read(ctx, args...)
	if err != nil {
		return nil, err // a git that was stopped leaves half a record
	}
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), nil
}
