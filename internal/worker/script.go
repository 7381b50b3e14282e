package worker

import (
	"context"
	"fmt"
	"maps"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/leash"
	"troupe/internal/run"
)

// plainOutput is what DSH sets for a worker's commands, so a check behaves as it did when the worker tried it.
var plainOutput = dsh.Env{"NO_COLOR": "1", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}

// Ran is how a setup or a check went.
type Ran struct {
	// Failure is empty if it passed, and otherwise goes on from its name, as in "exited with 1".
	Failure string
	// Output is both ends of what it printed, with secrets masked.
	Output string
	// Hint names a setting that may be to blame.
	Hint string
}

// Run runs a setup or a check as a worker's command would run, with no DSH. When it returns, the script's processes are gone.
func (p Place) Run(ctx context.Context, leashes *leash.Manager, slot int, script string, limit time.Duration) (Ran, error) {
	bash := p.Launch.Env.LookPath("bash", p.Dir)
	if bash == "" {
		return Ran{}, run.Errorf(run.SpawnFailed, "bash is not on PATH, and `setup` and checks run in it; install it")
	}
	held, bounds, err := p.Confine(leashes, "`"+run.Excerpt(script, 60)+"`", slot)
	if err != nil {
		return Ran{}, err
	}
	env := p.Launch.Environment().Only(func(name string) bool { return !hiddenName.MatchString(name) })
	maps.Copy(env, plainOutput)
	maps.Copy(env, bounds.Env)

	limited, stop := context.WithCancel(ctx)
	defer stop()
	defer awake.AfterFunc(limit, stop)()
	var output bothEnds
	exit, err := held.Run(limited, leash.Request{Path: bash, Args: []string{"bash", "-c", Strict(script)}, Dir: p.Dir, Env: env.List()}, &output)
	ran := Ran{Output: p.Launch.Redactor()(output.String())}
	switch {
	case ctx.Err() != nil:
		return ran, context.Cause(ctx)
	case err != nil:
		return ran, err
	case limited.Err() != nil:
		ran.Failure, ran.Hint = fmt.Sprintf("was stopped after %s", limit), "if it needs longer, raise `checkTimeout`"
	case exit.Problem != "":
		ran.Failure = fmt.Sprintf("did not finish (%s)", exit.Problem)
	case exit.Signal != 0:
		ran.Failure = "was killed by a signal"
	case exit.Code != 0:
		ran.Failure, ran.Hint = fmt.Sprintf("exited with %d", exit.Code), p.Remedy(script, exit.Code, ran.Output)
	}
	return ran, nil
}
