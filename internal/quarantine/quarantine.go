// Package quarantine sets aside what a worker leaves in a git directory for the user's git to run.
//
// It compares the directory before and after each of the worker's tool calls, so what the user changes between those stays.
package quarantine

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"troupe/internal/git"
	"troupe/internal/run"
)

// Watcher has the git directories in which a tool call is running. Runs in one checkout share an entry,
// or one would take for the user's what another has just written.
type Watcher struct {
	mu   sync.Mutex
	open map[string]*watched
}

type watched struct {
	before scan
	by     []*Watch
}

// journal is what the next daemon needs to finish a watch.
type journal struct {
	Top, Root string
	Aside     []string
	Before    scan
}

// Watch is one run's part in a Watcher. One goroutine at a time may use it.
type Watch struct {
	Watcher *Watcher
	Git     git.Git
	// Root is the checkout. Journals is a directory for Recover. Aside gets what is set aside.
	Root, Journals, Aside string

	// began is set from Begin to End, and open has the git directories that were there.
	began time.Time
	open  []string
	// seen has the last scan of each git directory that has been watched.
	seen map[string]scan
}

// Begin is for before a tool call. nested are the git directories in the checkout besides its own.
func (w *Watch) Begin(nested []string) (err error) {
	w.Watcher.mu.Lock()
	defer w.Watcher.mu.Unlock()
	if w.Watcher.open == nil {
		w.Watcher.open = map[string]*watched{}
	}
	if w.seen == nil {
		w.seen = map[string]scan{}
	}
	w.began = time.Now()
	_, common := git.Dirs(w.Root)
	for _, top := range slices.Concat([]string{common}, nested, hookDirs(w.Root)) {
		if top == "" || slices.Contains(w.open, top) {
			continue
		}
		dir := w.Watcher.open[top]
		if dir == nil {
			dir = &watched{before: scanDir(top)}
			w.Watcher.open[top] = dir
		}
		dir.by, w.open = append(dir.by, w), append(w.open, top)
		if len(dir.before) > 0 { // one that has been moved away may come back
			w.seen[top] = dir.before
		}
		err = errors.Join(err, w.record(top, dir))
	}
	return err
}

func (w *Watch) journalOf(top string) string { return filepath.Join(w.Journals, run.Digest(top)) }

func (w *Watch) record(top string, dir *watched) error {
	var encoded bytes.Buffer
	path := w.journalOf(top)
	if err := errors.Join(gob.NewEncoder(&encoded).Encode(journal{Top: top, Root: w.Root, Aside: dir.asides(), Before: dir.before}),
		os.MkdirAll(w.Journals, 0o700), os.WriteFile(path+".new", encoded.Bytes(), 0o600)); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (d *watched) asides() (dirs []string) {
	for _, w := range d.by {
		dirs = append(dirs, w.Aside)
	}
	return dirs
}

// BeatEvery is how often Beat must be called between Begin and End.
const BeatEvery = time.Second

// AfterBeat is how long after the last beat a killed daemon's command may still write.
const AfterBeat = 2 * BeatEvery

// Beat records that the tool call is still running.
func (w *Watch) Beat() {
	for _, top := range w.open {
		_ = os.Chtimes(w.journalOf(top), time.Time{}, time.Now()) // it is gone only if it could not be written
	}
}

// Sweep sets aside what has come into the checkout's git directories during any run's tool call that has not ended.
func (w *Watch) Sweep(ctx context.Context) (err error) {
	w.Watcher.mu.Lock()
	defer w.Watcher.mu.Unlock()
	_, common := git.Dirs(w.Root)
	tops := w.open
	if common != "" && !slices.Contains(tops, common) {
		tops = append(slices.Clone(tops), common)
	}
	for _, top := range tops {
		s, before := w.sweeper(), scan{}
		if dir := w.Watcher.open[top]; dir != nil {
			s.aside, before = dir.asides(), dir.before
		} else if w.began.IsZero() {
			continue
		} else { // .git now leads to another, which may be an old one of the user's
			s.theirs = func(path string, _ file) bool { return changeTime(path).Before(w.began.Add(-AfterBeat)) }
		}
		_, failure := s.sweep(ctx, top, before)
		err = errors.Join(err, failure)
	}
	return err
}

func (w *Watch) sweeper() sweeper {
	return sweeper{git: w.Git, root: w.Root, aside: []string{w.Aside}, trusted: slices.Collect(maps.Values(w.seen))}
}

// End is for once the tool call has ended, and left no process. It follows a Begin.
func (w *Watch) End(ctx context.Context) error {
	err := w.Sweep(ctx)
	w.Watcher.mu.Lock()
	defer w.Watcher.mu.Unlock()
	for _, top := range w.open {
		dir := w.Watcher.open[top]
		if dir.by = slices.DeleteFunc(dir.by, func(other *Watch) bool { return other == w }); len(dir.by) == 0 {
			delete(w.Watcher.open, top)
			err = errors.Join(err, ignoreMissing(os.Remove(w.journalOf(top))))
		}
	}
	w.began, w.open = time.Time{}, nil
	return err
}

// SweepNew is for git directories that have appeared during a run. byWorker tells by the time of a change whose it is.
func (w *Watch) SweepNew(ctx context.Context, tops []string, byWorker func(time.Time) bool) (found bool, err error) {
	w.Watcher.mu.Lock()
	defer w.Watcher.mu.Unlock()
	s := w.sweeper()
	s.theirs = func(path string, _ file) bool { return !byWorker(changeTime(path)) }
	for _, top := range tops {
		if _, watched := w.seen[top]; !watched {
			took, failure := s.sweep(ctx, top, nil)
			found, err = found || took, errors.Join(err, failure)
		}
	}
	return found, err
}

func changeTime(path string) time.Time {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // one that has gone needs nothing
	return time.Unix(stat.Ctim.Unix())
}

// Recover ends the watches of a daemon that was killed. Its commands must be gone. newGit is called only if there is one.
func Recover(ctx context.Context, journals string, newGit func() (git.Git, error)) (err error) {
	entries, _ := os.ReadDir(journals) // there may never have been one
	for _, entry := range entries {
		path := filepath.Join(journals, entry.Name())
		var j journal
		encoded, failure := os.ReadFile(path)
		if failure == nil && gob.NewDecoder(bytes.NewReader(encoded)).Decode(&j) == nil { // else its call never began
			failure = j.finish(ctx, changeTime(path).Add(AfterBeat), newGit)
		}
		// One that was kept would be used again later, when it no longer tells whose a change is.
		err = errors.Join(err, failure, os.Remove(path))
	}
	return err
}

func (j journal) finish(ctx context.Context, ended time.Time, newGit func() (git.Git, error)) error {
	g, err := newGit()
	s := sweeper{git: g, noGit: err, root: j.Root, aside: j.Aside, trusted: []scan{j.Before}}
	// The time of a file of settings is that of its last line, and says nothing of the others.
	s.theirs = func(path string, f file) bool { return f.Kind != settings && changeTime(path).After(ended) }
	if _, err = s.sweep(ctx, j.Top, j.Before); err != nil {
		text := []byte(err.Error())
		for _, dir := range j.Aside {
			err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, failureFile), text, 0o600))
		}
	}
	return err
}
