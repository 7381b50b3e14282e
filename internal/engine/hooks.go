package engine

import "troupe/internal/node"

// runHooks has the user's git hooks judge work that is otherwise ready for the queue. Tests that come first are judged with that work.
func (d *driver) runHooks(work node.Commit) (node.Commit, error) {
	if !d.Merge.Hooks || work.Conflict != nil || work.Message == "" || d.lineup().WritesTests {
		return work, nil
	}
	return d.workspace.RunHooks(d.ctx, work, d.merger.Slot())
}
