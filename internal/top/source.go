package top

import (
	"context"
	"io"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// frame is the least time between two overviews, however busy the workers are.
	frame = 100 * time.Millisecond
	// reconnectDelay keeps a daemon that cannot start from being tried without pause.
	reconnectDelay = 2 * time.Second
	// maxSummary is as much of an outcome as the list can show. The transcript has the rest.
	maxSummary = 4 << 10
)

// source is the dashboard's side of the daemon.
type source struct {
	ctx     context.Context
	watcher *client.Client

	// Only one call of next runs at a time, and these are its own.
	summaries map[outcomeKey]outcome
	fetched   time.Time

	mu     sync.Mutex
	shells map[string]*client.Client
}

// outcome is what a row shows of one.
type outcome struct {
	summary string
	held    bool
}

// outcomeKey has the state, since killing a question replaces its outcome.
type outcomeKey struct {
	id    string
	state run.State
}

func newSource(ctx context.Context, watcher *client.Client) *source {
	watcher.LeaveInterrupted = true // looking must not set runs spending again
	return &source{ctx: ctx, watcher: watcher, shells: map[string]*client.Client{}}
}

// shellIn is the user's shell in a project, since the daemon lets a client name only its project's runs.
func (s *source) shellIn(project string) *client.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shells[project] == nil {
		caller := s.watcher.Caller
		caller.Dir = project
		s.shells[project] = &client.Client{Home: s.watcher.Home, Caller: caller, Progress: io.Discard, LeaveInterrupted: true}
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
	api.Overview
	workers []worker
	err     error
}

// next waits for the daemon to have an overview other than the one seen. It marks nothing as read.
func (s *source) next(seen string) snapshot {
	overview, err := api.WatchOverview.Call(s.ctx, s.watcher, seen)
	s.fetched = time.Now()
	if err != nil {
		return snapshot{err: err}
	}
	shot, summaries := snapshot{Overview: overview}, map[outcomeKey]outcome{}
	landings := map[string]*api.Unlanded{}
	for i, work := range overview.Unlanded {
		for _, merged := range work.Merges {
			landings[merged.Worker] = &overview.Unlanded[i]
		}
	}
	for _, listed := range overview.Workers {
		key := outcomeKey{listed.ID, listed.State}
		ended, known := s.summaries[key]
		if !known && listed.State.Ended() {
			ended, known = s.summary(listed.Run)
		}
		if known {
			summaries[key] = ended
		}
		shot.workers = append(shot.workers, worker{Listed: listed, summary: ended.summary, held: ended.held, landing: landings[listed.Worker]})
	}
	s.summaries = summaries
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
			_, _ = api.List.Call(s.ctx, s.shellIn(project), api.ListRequest{}) // a landing would notice too
		}
		return nil
	}
}

func (s *source) summary(r run.Run) (outcome, bool) {
	waited, err := api.Wait.Call(s.ctx, s.shellIn(r.Project), api.WaitRequest{Run: r.ID, Until: time.Now()})
	if err != nil || waited.Outcome == nil {
		return outcome{}, false
	}
	envelope := waited.Outcome.Envelope
	return outcome{render.Cut(envelope.Body(), maxSummary), envelope.Held}, true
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
