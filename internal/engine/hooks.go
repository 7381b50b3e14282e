package engine

import "troupe/internal/node"

// runHooks has the user's git hooks judge work that is otherwise ready for the queue.
func (d *driver) runHooks(work node.Commit) (node.Commit, error) {
	if !d.Merge.Hooks || work.Conflict != nil || work.Message == "" {
		return work, nil
	}
	return d.workspace.RunHooks(d.ctx, work, d.merger.Slot())
}
