// Package merge lets only checked work through to the user's branch. It works on commits alone.
//
// A worker's work is a difference between two trees, never a history. An integration branch is one commit
// for each such difference, on top of the user's branch, so it can be rebuilt without any one of them.
package merge

import (
	"context"
	"errors"
	"sync"

	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Repo is what merging needs of git. *git.Repo has what each method means.
type Repo interface {
	Resolve(ctx context.Context, revision string) (string, error)
	Tree(ctx context.Context, commit string) (string, error)
	Changes(ctx context.Context, from, to string) ([]git.Change, error)
	Reaches(ctx context.Context, from, commit string) (bool, error)
	Replay(ctx context.Context, base, changed, onto string) (git.Merged, error)
	Contains(ctx context.Context, commit, from, to string) (has, sure bool, _ error)
	Touching(ctx context.Context, from, to string, paths []string) ([]string, error)
	RefsReaching(ctx context.Context, commit string) ([]string, error)
	Creation(ctx context.Context, branch string) (string, error)
	Abandoned(ctx context.Context, branch, head, mark string) (commits []string, now string, _ error)
	Commit(ctx context.Context, tree, message string, parents ...string) (string, error)
	Signs(ctx context.Context) (bool, error)
	SignedCommit(ctx context.Context, tree, message, parent string) (string, error)
	Inspect(ctx context.Context, branch string) (commit, checkedOutIn string, err error)
	SetRef(ctx context.Context, ref, id string) error
	MoveRef(ctx context.Context, ref, from, to string) error
	Refs(ctx context.Context) ([]git.Ref, error)
	IsBranchName(ctx context.Context, name string) (bool, error)
	MakeBranch(ctx context.Context, name, start string) error
	InUse(ctx context.Context, branch string) (dir string, _ error)
	File(ctx context.Context, commit, path string) (content string, exists bool, _ error)
	Revise(ctx context.Context, commit, from string, restore []string, rewrite map[string]string) (tree string, _ error)

	// These are about the user's checkout.
	CheckVersion(ctx context.Context) error
	Branch(ctx context.Context) (string, error)
	Busy() string
	Uncommitted(ctx context.Context, untracked bool) ([]string, error)
	HiddenEdits(ctx context.Context) ([]string, error)
	IndexIs(ctx context.Context, commit string) (bool, error)
	InTheWay(ctx context.Context, changes []git.Change) ([]string, error)
	Land(branch, commit string, squash bool) error
	Obstructing(ctx context.Context, changes []git.Change) ([]string, error)
	Apply(from, to string) error
}

// Checkout is a project's repository. Checkouts with the same Common share their refs, and so a queue.
type Checkout struct {
	Repo
	Project, Common string
	Files           Files
}

// Queues are the merge queues of one TROUPE_HOME. They need no recovery: whatever a crash left half done is finished
// by the next to take its turn.
type Queues struct {
	Store        *store.Store
	byRepository sync.Map
	// searched has, for each integration branch, the commits between which the user's history was last found not to have its work.
	searched sync.Map
}

// Merger is one run's use of its repository's queue.
type Merger struct {
	*Queues
	Checkout
	Rules  run.Rules
	Node   node.Node
	Report node.Reporter
	// Slot gives the TROUPE_SLOT of the queue's checks.
	Slot func() int
}

func (m Merger) queue() *queue {
	q, _ := m.byRepository.LoadOrStore(m.Common, &queue{turn: make(chan struct{}, 1)})
	return q.(*queue)
}

// inTurn calls use with an integration branch, once nobody else is checking or changing one of the repository's.
func (m Merger) inTurn(ctx context.Context, spec run.MergeSpec, use func(*branch) error) error {
	q := m.queue()
	select {
	case q.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer q.release()
	for {
		b, err := m.open(ctx, spec)
		if err == nil {
			err = use(b)
		}
		if !errors.Is(err, errDiscarded) {
			return err
		}
	}
}
