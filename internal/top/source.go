package top

import (
	"context"
	"io"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"troupe/internal/crew"
	"troupe/internal/daemon"
	"troupe/internal/run"
)

const (
	// frame is the least time between two overviews, however busy the workers are.
	frame = 100 * time.Millisecond
	// reconnectDelay keeps a daemon that cannot start from being tried without pause.
	reconnectDelay = 2 * time.Second
	// maxGist is as much of an outcome as the list can show. The transcript has the rest.
	maxGist = 4 << 10
)

// source is the dashboard's side of the daemon.
type source struct {
	ctx     context.Context
	watcher *daemon.Client

	// Only one call of next runs at a time, and these are its own.
	gists   map[outcomeKey]string
	fetched time.Time

	mu     sync.Mutex
	shells map[string]*daemon.Client
}

// outcomeKey has the state, since killing a question replaces its outcome.
type outcomeKey struct {
	id    string
	state run.State
}

func newSource(ctx context.Context, client *daemon.Client) *source {
	client.LeaveInterrupted = true // looking must not set runs spending again
	return &source{ctx: ctx, watcher: client, shells: map[string]*daemon.Client{}}
}

// shellIn is the user's shell in a project, since the daemon lets a client name only its project's runs.
func (s *source) shellIn(project string) *daemon.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shells[project] == nil {
		caller := s.watcher.Caller
		caller.Dir = project
		s.shells[project] = &daemon.Client{Home: s.watcher.Home, Caller: caller, Progress: io.Discard, LeaveInterrupted: true}
	}
	return s.shells[project]
}

func (s *source) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, shell := range s.shells {
		shell.Close()
	}
}

// snapshot is an overview, with the outcomes of the runs that have ended.
type snapshot struct {
	crew.Overview
	workers []worker
	err     error
}

// next waits for the daemon to have an overview other than the one seen. It marks nothing as read.
func (s *source) next(seen string) snapshot {
	overview, err := daemon.Call(s.ctx, s.watcher, daemon.Overview, seen)
	s.fetched = time.Now()
	if err != nil {
		return snapshot{err: err}
	}
	shot, gists := snapshot{Overview: overview}, map[outcomeKey]string{}
	landings := map[string]*crew.Unlanded{}
	for i, work := range overview.Unlanded {
		for _, merged := range work.Merges {
			landings[merged.Worker] = &overview.Unlanded[i]
		}
	}
	for _, listed := range overview.Workers {
		key := outcomeKey{listed.ID, listed.State}
		gist, known := s.gists[key]
		if !known && listed.State.Ended() {
			gist, known = s.gist(listed.Run)
		}
		if known {
			gists[key] = gist
		}
		shot.workers = append(shot.workers, worker{Listed: listed, gist: gist, landing: landings[listed.Worker]})
	}
	s.gists = gists
	return shot
}

// noticeLanded has the daemon look for work that the user has merged by hand, as a list does.
func (s *source) noticeLanded(shot snapshot) tea.Cmd {
	projects := map[string]bool{}
	for _, w := range shot.workers {
		if w.landing != nil {
			projects[w.Project] = true
		}
	}
	return func() tea.Msg {
		for project := range projects {
			_, _ = daemon.Call(s.ctx, s.shellIn(project), daemon.List, crew.ListRequest{}) // a landing would notice too
		}
		return nil
	}
}

func (s *source) gist(r run.Run) (string, bool) {
	waited, err := daemon.Call(s.ctx, s.shellIn(r.Project), daemon.Wait, crew.WaitRequest{Run: r.ID, Limit: new(time.Duration)})
	if err != nil || waited.Outcome == nil {
		return "", false
	}
	return run.Cut(waited.Outcome.Envelope.Body(), maxGist), true
}

// watch asks for what follows a snapshot. After a failure its version is empty, so the next one comes at once.
func (s *source) watch(after snapshot) tea.Cmd {
	pause := frame
	if after.err != nil {
		pause = reconnectDelay
	}
	return func() tea.Msg {
		time.Sleep(time.Until(s.fetched.Add(pause)))
		return s.next(after.Version)
	}
}
