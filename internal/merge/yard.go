// Package merge gives workers their worktrees, and lets only checked work through to the user's branch.
//
// A worker's work is a difference between two trees, never a history. An integration branch is one commit
// for each such difference, on top of the user's branch, so it can be rebuilt without any one of them.
package merge

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Yard is the worktrees and merge queues of one TROUPE_HOME.
type Yard struct {
	home  home.Dir
	store *store.Store
	// cameras has one or two for each archive that this daemon has written.
	cameras sync.Map

	mu     sync.Mutex
	queues map[string]*queue
	// held has a channel for each worker whose worktree is in use, which closes when it no longer is.
	held map[string]chan struct{}
}

// NewYard needs no recovery: whatever a crash left half done is finished by the next to come across it.
func NewYard(troupeHome home.Dir, st *store.Store) *Yard {
	return &Yard{home: troupeHome, store: st, queues: map[string]*queue{}, held: map[string]chan struct{}{}}
}

// WorktreeDir is where a worker's worktree is, whenever it has one.
func (y *Yard) WorktreeDir(project, worker string) string {
	return y.home.Join("worktrees", slug(filepath.Base(project))+"-"+run.ShortID(worker))
}

func (y *Yard) queueDir(project string) string {
	return y.home.Join("worktrees", slug(filepath.Base(project))+"-queue-"+run.Digest(project)[:8])
}

// tryHold takes a worker's worktree. If another has it, it returns a channel that closes when they let go.
func (y *Yard) tryHold(worker string) (release func(), busy <-chan struct{}) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if busy := y.held[worker]; busy != nil {
		return nil, busy
	}
	free := make(chan struct{})
	y.held[worker] = free
	return sync.OnceFunc(func() {
		y.mu.Lock()
		defer y.mu.Unlock()
		delete(y.held, worker)
		close(free)
	}), nil
}

func (y *Yard) hold(ctx context.Context, worker string) (release func(), _ error) {
	for {
		release, busy := y.tryHold(worker)
		if busy == nil {
			return release, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

var unfitForName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// slug makes any text fit for a ref or a directory's name.
func slug(text string) string {
	if text = strings.Trim(run.Cut(unfitForName.ReplaceAllString(text, "-"), 40), "-"); text == "" {
		return "x"
	}
	return text
}
