package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// runNode is this machine as the node of one run.
type runNode struct {
	*Environment
	run run.Run
	// cleanups free what each attempt holds.
	cleanups map[run.Attempt][]func()
}

// Node keeps the run's directories to itself, so that none crosses the interface.
func (e *Environment) Node(r run.Run) node.Node {
	return &runNode{Environment: e, run: r, cleanups: map[run.Attempt][]func(){}}
}

func (n *runNode) Key() string {
	return fmt.Sprint(n.launch.Key(), n.cfg.Sandbox, n.cfg.Writable, n.cfg.PassEnv)
}

func (n *runNode) Acquire(ctx context.Context, a run.Attempt, report node.Reporter) (node.Workspace, error) {
	if note := n.GapNote(n.run.Dir); note != "" {
		report.Note(note)
	}
	if n.run.Merge == nil {
		return n.newInPlace(a, report), nil
	}
	repo, err := n.Repo(n.Context)
	if err != nil {
		return nil, err
	}
	release, err := n.locks.take(ctx, n.run.Worker)
	if err != nil {
		return nil, err
	}
	n.onFence(a, func() { release(); n.trimSoon(repo) })
	w := &worktree{runNode: n, attempt: a, repo: repo, report: report}
	w.here = directory{n.Environment, repo, report, func(cleanup func()) { n.onFence(a, cleanup) }}
	n.onFence(a, w.release)
	if err := ignoreNotFound(w.reload()); err != nil {
		return nil, err
	}
	return w, nil
}

func ignoreNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (n *runNode) onFence(a run.Attempt, cleanup func()) {
	n.cleanups[a] = append(n.cleanups[a], cleanup)
}

// Fence has nothing to do for an earlier daemon's attempts: their hosts, commands and git held locks, for which this one has waited.
func (n *runNode) Fence(a run.Attempt) {
	for _, cleanup := range slices.Backward(n.cleanups[a]) {
		cleanup()
	}
	delete(n.cleanups, a)
}
