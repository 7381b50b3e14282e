package crew

import (
	"context"
	"errors"
	"fmt"
	"time"

	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// shell runs a setup or a check as a worker's command would run. The merge queue may use it after its run has ended.
type shell struct {
	run   *liveRun
	place worker.Place
}

func (s shell) Key() string {
	cfg := s.place.Config
	return fmt.Sprint(s.place.Launch.Key(), cfg.Sandbox, cfg.Writable, cfg.PassEnv)
}

func (s shell) Run(ctx context.Context, command, root, dir string, limit time.Duration) (merge.Ran, error) {
	place, worktree := s.place, *s.place.Worktree
	worktree.Root, place.Dir, place.Worktree = root, dir, &worktree
	var slot int
	if root == s.run.Worktree {
		slot = s.run.ticket.number
	} else {
		slot = s.run.crew.slots.reserve(root)
	}
	for losses := 0; ; losses++ {
		ran, err := s.run.crew.runCommand(ctx, place, slot, command, limit)
		if !errors.Is(err, dsh.ErrHostLost) {
			ran.Output = s.run.redact(ran.Output)
			return ran, err
		}
		if losses == lossesBeforeIsolation+1 {
			return ran, run.Errorf(run.NonzeroExit, "DSH kept dying under `%s`: %v; see its log", run.Excerpt(command, 200), err)
		}
	}
}

func (c *Crew) runCommand(ctx context.Context, place worker.Place, slot int, command string, limit time.Duration) (merge.Ran, error) {
	host, release, err := c.acquire(ctx, place)
	if err != nil {
		return merge.Ran{}, err
	}
	defer release()
	leash := c.warden.New("`" + run.Excerpt(command, 60) + "`")
	end := func() error { return leash.End(context.Background()) }
	bounds, err := place.Bounds(slot, leash.Prefix())
	if err != nil {
		return merge.Ran{}, errors.Join(err, end())
	}
	limited, stop := context.WithCancel(ctx)
	defer stop()
	defer awake.AfterFunc(limit, stop)()
	keepLeash := context.AfterFunc(limited, func() { _ = end() }) // the call below reports how that went
	exit, err := host.Run(dsh.Command{Text: worker.Strict(command), Dir: place.Dir, Bounds: bounds})
	overdue := !keepLeash()
	ran := merge.Ran{Output: exit.Output}
	switch stray := end(); {
	case ctx.Err() != nil:
		return ran, context.Cause(ctx)
	case err != nil || stray != nil:
		return ran, errors.Join(err, stray)
	case exit.Code == 0 && !overdue:
		return ran, nil
	case overdue:
		ran.Failure, ran.Hint = fmt.Sprintf("was stopped after %s", limit), "if it needs longer, raise `checkTimeout`"
	case exit.Code < 0:
		ran.Failure = "was killed by a signal"
	default:
		ran.Failure = fmt.Sprintf("exited with %d", exit.Code)
		ran.Hint = place.Remedy(command, exit.Code, place.Launch.Redactor()(exit.Output))
	}
	return ran, nil
}
