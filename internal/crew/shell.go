package crew

import (
	"context"
	"fmt"
	"time"

	"troupe/internal/merge"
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
	ran, err := place.Run(ctx, s.run.crew.leashes, slot, command, limit)
	return merge.Ran(ran), err
}
