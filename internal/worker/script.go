package worker

import (
	"context"
	"fmt"
	"io"
	"maps"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/leash"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/toolchain"
)

// plainOutput is what DSH sets for a worker's commands, so a check behaves as it did when the worker tried it.
var plainOutput = dsh.Env{"NO_COLOR": "1", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}

// Run runs a setup or a check as a worker's command would run, with no DSH. When it returns, the script's processes are gone.
// The result has both ends of the output, masked, and all gets the whole as it is.
func (p Place) Run(ctx context.Context, leashes *leash.Manager, slot int, script string, limit time.Duration, all io.Writer) (run.CommandResult, error) {
	bash := p.Launch.Env.LookPath("bash", p.Dir)
	if bash == "" {
		return run.CommandResult{}, run.Errorf(run.SpawnFailed, "bash is not on PATH, and `setup` and checks run in it; install it")
	}
	command, problem := p.redirectScript(script)
	if problem != "" {
		return run.CommandResult{Failure: "would test your checkout and not the worktree, since " + problem, Final: true}, nil
	}
	held, bounds, err := p.Confine(leashes, "`"+render.Excerpt(script, 60)+"`", slot)
	if err != nil {
		return run.CommandResult{}, err
	}
	env := p.Launch.Environment().Only(func(name string) bool { return !hiddenName().MatchString(name) })
	maps.Copy(env, plainOutput)
	maps.Copy(env, bounds.Env)
	if p.Queue {
		maps.Copy(env, toolchain.Retest(env.List()))
	}

	limited, stop := context.WithCancel(ctx)
	defer stop()
	defer awake.AfterFunc(limit, stop)()
	var output bothEnds
	exit, err := held.Run(limited, leash.Request{Path: bash, Args: bashArgs(command), Dir: p.Dir, Env: env.List()}, io.MultiWriter(&output, all))
	printed := render.Uncoloured(output.String())
	p.Secrets.Refresh()
	p.Secrets.WatchNamed(script+"\n"+printed, p.Dir, p.Launch.Env["HOME"])
	p.Secrets.Learn(printed, p.tracked)
	result := run.CommandResult{Output: p.Launch.Redactor()(p.Secrets.Mask(printed))}
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case err != nil:
		return result, err
	case limited.Err() != nil:
		result.Failure, result.Hint, result.Final = fmt.Sprintf("was stopped after %s", limit), "if it needs longer, raise `checkTimeout`", true
	case exit.Problem != "":
		result.Failure = fmt.Sprintf("did not finish (%s)", exit.Problem)
	case exit.Signal != 0:
		result.Failure = "was killed by a signal"
	case exit.Code != 0:
		result.Failure, result.Hint = fmt.Sprintf("exited with %d", exit.Code), p.Remedy(script, exit.Code, result.Output)
	}
	return result, nil
}
