package local

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"time"

	"troupe/internal/git"
	"troupe/internal/home"
)

// sparesDir has the files that are made ahead of need, which no worker or check can write. Only the daemon that made
// them knows what they are, so whatever a crash leaves there is removed unread.
const sparesDir = "spares"

// quietTime is how long work that nobody waits for lets the run that prompted it go first.
const quietTime = time.Second

// spares makes and removes directories in the background.
type spares struct {
	dir  string
	ctx  context.Context
	stop context.CancelFunc
	jobs sync.WaitGroup

	mu sync.Mutex
	// checkouts has a spare checkout for each project.
	checkouts map[string]*spare
	// saved has the dependencies of each project's workers and of its checks, those used last at the end.
	saved map[user][]*saved
}

// user is a project's workers, or its checks. Neither gets what the other has installed.
type user struct {
	project string
	checks  bool
}

func newSpares(ctx context.Context, state home.Dir) *spares {
	s := &spares{dir: state.Join(sparesDir, rand.Text()), checkouts: map[string]*spare{}, saved: map[user][]*saved{}}
	s.ctx, s.stop = context.WithCancel(ctx)
	left, _ := os.ReadDir(state.Join(sparesDir)) // there may be none
	for _, entry := range left {
		s.remove(state.Join(sparesDir, entry.Name()))
	}
	return s
}

func (m *Machine) spares() *spares {
	m.sparesOnce.Do(func() { m.madeAhead = newSpares(m.Context, m.Home) })
	return m.madeAhead
}

func (s *spares) close() {
	s.stop()
	s.jobs.Wait()
	_ = git.RemoveAll(s.dir) // the next daemon tries again
}

// newDir makes an empty directory.
func (s *spares) newDir() (string, error) {
	dir := filepath.Join(s.dir, rand.Text())
	return dir, os.MkdirAll(dir, 0o700)
}

func (s *spares) remove(dir string) {
	s.jobs.Go(func() { _ = git.RemoveAll(dir) }) // what is left goes at the close
}

// discard takes a directory away in one step, so that nobody can take part of it for the whole.
func (s *spares) discard(dir string) error {
	trash, err := s.newDir()
	if err != nil {
		return err
	}
	defer s.remove(trash)
	return os.Rename(dir, filepath.Join(trash, "discarded"))
}

// spare is a directory that is being filled, for one use.
type spare struct {
	dir    string
	err    error
	hurry  func()
	cancel context.CancelFunc
	done   chan struct{}
}

// prepare fills a new directory, after the quiet time or as soon as it is wanted.
func (s *spares) prepare(fill func(ctx context.Context, dir string) error) *spare {
	ctx, cancel := context.WithCancel(s.ctx)
	quiet, hurry := context.WithTimeout(ctx, quietTime)
	p := &spare{hurry: hurry, cancel: cancel, done: make(chan struct{})}
	s.jobs.Go(func() {
		defer close(p.done)
		<-quiet.Done()
		if p.err = ctx.Err(); p.err != nil {
			return
		}
		if p.dir, p.err = s.newDir(); p.err == nil {
			p.err = fill(ctx, p.dir)
		}
	})
	return p
}

// use waits for a spare, lets take move its files away, and removes the rest.
func (s *spares) use(ctx context.Context, p *spare, take func(dir string) error) error {
	defer s.drop(p)
	p.hurry()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.done:
	}
	if p.err != nil {
		return p.err
	}
	return take(p.dir)
}

func (s *spares) drop(p *spare) {
	if p == nil {
		return
	}
	p.cancel()
	s.jobs.Go(func() {
		if <-p.done; p.dir != "" {
			s.remove(p.dir)
		}
	})
}

// swapCheckout makes p, which may be nil, the project's spare checkout, and returns the one that it had.
func (s *spares) swapCheckout(project string, p *spare) *spare {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.checkouts[project]
	s.checkouts[project] = p
	return old
}

// forget removes all that a project has here.
func (s *spares) forget(project string) {
	s.drop(s.swapCheckout(project, nil))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range []user{{project, false}, {project, true}} {
		for _, old := range s.saved[u] {
			s.evict(old)
		}
		delete(s.saved, u)
	}
}

// checkOut makes a worker's worktree, from the project's spare checkout if that will do. It returns the submodules that stay empty.
func (d directory) checkOut(ctx context.Context, w Worker, commit string) (empty []string, _ error) {
	s := d.spares()
	s.hurryCopy(user{project: d.project}) // so that it is made beside the checkout, and not after it
	tree, err := d.repo.AddWorktree(ctx, w.Run.Worktree, w.Record.Branch)
	if err != nil {
		return nil, err
	} else if commit != w.Head {
		return tree.Load(ctx, commit)
	}
	if p := s.swapCheckout(d.project, nil); p != nil {
		err = s.use(ctx, p, func(dir string) (err error) {
			empty, err = tree.Adopt(ctx, dir, commit)
			return err
		})
		if err == nil {
			return empty, nil
		}
		if tree, err = d.repo.AddWorktree(ctx, w.Run.Worktree, w.Record.Branch); err != nil {
			return nil, err
		}
	}
	return tree.Load(ctx, commit)
}

// prepareCheckout sees to it that the next worker finds a spare checkout.
func (d directory) prepareCheckout(w Worker) {
	if tree, err := d.repo.Worktree(w.Run.Worktree); err != nil || !tree.IsLarge() {
		return
	}
	s := d.spares()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkouts[d.project] == nil {
		s.checkouts[d.project] = s.prepare(func(ctx context.Context, dir string) error { return d.repo.CheckOutSpare(ctx, dir, w.Head) })
	}
}
