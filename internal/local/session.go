package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/leash"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// host gets a host for a run of this kind, unless this machine could not keep it in. It changes place to match.
func (e *Environment) host(ctx context.Context, place *worker.Place, kind run.Kind) (_ dsh.Host, release func(), _ error) {
	if err := place.CheckSandbox(); err != nil {
		return nil, nil, err
	}
	vacate := func() {}
	if kind == run.KindLead {
		place.Launch.Lead, place.Launch.FullTools, place.Config.FullTools = true, true, true
		// A Lead has a host to itself. It takes the first that is free, so that a follow-up or the next team finds it warm.
		for n, busy := 0, (<-chan struct{})(nil); n == 0 || busy != nil; n++ {
			place.Launch.Isolate = fmt.Sprint("lead-", n)
			vacate, busy = e.locks.try(place.Launch.Isolate)
		}
	}
	host, releaseHost, err := e.Hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
	if err != nil {
		vacate()
		return nil, nil, err
	}
	return host, func() { releaseHost(); vacate() }, nil
}

// How long a host may take to list a session's jobs after a turn, and before a close, which must not wait for a hung one.
const (
	jobsLimit        = time.Minute
	closingJobsLimit = 2 * time.Second
)

// session is a DSH session, with the leash of its commands.
type session struct {
	dsh.Session
	leash    *leash.Leash
	place    worker.Place
	writable []string
	redact   func(string) string
	onEvent  func(dsh.Event)
	close    func() error

	// called is set once the model has called a tool, and closed once the session takes no more calls.
	called, closed atomic.Bool
	cutOff         atomic.Pointer[[]dsh.Job]
	denials        worker.Denials
	// command is that of the last tool call, if it had one.
	command string
}

func (s *session) Close() error { return s.close() }

// end closes the session and ends its processes.
func (s *session) end() error {
	if jobs := s.jobs(closingJobsLimit); len(jobs) > 0 {
		s.cutOff.Store(&jobs)
	}
	s.closed.Store(true)
	return s.leash.EndDuring(func() {
		if s.Session != nil {
			s.Session.Close()
		}
	})
}

func (s *session) Jobs() []dsh.Job { return s.jobs(jobsLimit) }

// jobs are DSH's, and the processes that its commands have left behind.
func (s *session) jobs(limit time.Duration) []dsh.Job {
	if !s.called.Load() || s.closed.Load() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	jobs, _ := s.Session.Jobs(ctx) // the loss of a host has an event of its own
	for _, stray := range s.leash.Strays() {
		jobs = append(jobs, dsh.Job{PID: stray.PID, Command: stray.Command})
	}
	for i := range jobs {
		jobs[i].Command = s.redact(jobs[i].Command)
	}
	return jobs
}

func (s *session) Events() (events []dsh.Event) {
	for _, e := range s.Session.Events() {
		if s.filter(&e) {
			events = append(events, e)
		}
	}
	if jobs := s.cutOff.Swap(nil); jobs != nil {
		events = append(events, dsh.Event{Kind: dsh.EventCutOff, Jobs: *jobs})
	}
	return events
}

// filter deals with the events that are about this machine, and reports whether one goes on.
func (s *session) filter(e *dsh.Event) bool {
	if s.onEvent != nil {
		s.onEvent(*e)
	}
	switch e.Kind {
	case dsh.EventCall:
		s.called.Store(true)
		var args struct{ Command string }
		_ = json.Unmarshal([]byte(e.Text), &args) // a call that cannot be read has no command
		s.command = args.Command
	case dsh.EventIdle:
		e.Jobs = s.Jobs()
	case dsh.EventDenied:
		denial := s.place.FindDenialOf(s.command, e.ExitCode, s.redact(e.Text), s.writable)
		e.Reply(denial.ForModel(), nil)
		if e.Text = s.denials.Add(denial); e.Text == "" {
			return false
		}
	default:
	}
	return e.Kind != dsh.EventHold
}

// open opens the run's session in a place. With onEvent, each tool call waits for its reply to an EventHold.
func (e *Environment) open(
	ctx context.Context, r run.Run, place worker.Place, spec node.SessionSpec, onFence func(cleanup func()), onEvent func(dsh.Event),
) (node.Session, error) {
	if err := place.Check(); err != nil {
		return nil, err
	}
	if place.Role = spec.Role; spec.Isolate {
		place.Launch.Isolate, place.Config.IdleExit = r.ID, time.Second
	}
	host, release, err := e.host(ctx, &place, r.Kind)
	if err != nil {
		return nil, err
	}
	spillDir := filepath.Join(host.TempDir(), run.Digest(r.Session))
	if place.AlsoReadable = []string{spillDir}; r.Kind == run.KindLead {
		place.AlsoReadable = append(place.AlsoReadable, e.Home.Join(resultsDir))
	}
	held, bounds, err := place.Confine(e.Leashes, r.ID, spec.Slot)
	if err != nil {
		release()
		return nil, err
	}
	s := &session{leash: held, place: place, writable: bounds.Writable, redact: e.Redact, onEvent: onEvent}
	s.close = sync.OnceValue(func() error {
		defer release()
		return s.end()
	})
	onFence(func() { _ = s.close() }) // the driver has closed it and seen the error, unless it failed to open
	bounds.NoEscalation, bounds.SpillDir = worker.NoEscalation, spillDir
	opening := dsh.Opening{
		Session: cmp.Or(dsh.AsideID(r.Session, spec.Aside), dsh.SessionID(r.Session, spec.Fresh)),
		Resume:  spec.Exists || spec.Tried || r.Attempt > 1 || r.Previous != "", Dir: r.Dir, Model: spec.Model,
		Bounds: bounds, Prompt: worker.Prompt(place, host.Tools()), Tools: spec.Tools, HoldTools: onEvent != nil,
		Steps: r.Kind == run.KindWorker, FileLimit: worker.FileLimit(),
	}
	if spec.Plugin != nil {
		// A Lead has DSH's own persona, and its goal tools.
		opening.Prompt.Sections = map[string]string{}
		opening.Prompt.DeniedTools = slices.DeleteFunc(opening.Prompt.DeniedTools, func(tool string) bool { return tool == "create_goal" })
		setup, handle := spec.Plugin(host.Act)
		if err := host.MountLead(ctx, setup, handle); err != nil {
			return nil, err
		}
	}
	if opening.Model == (run.Model{}) { // a Lead from an older store
		if opening.Model, err = e.resolveModel(ctx, host, &r); err != nil {
			return nil, err
		}
	}
	if s.Session, err = dsh.OpenOrStart(host, opening, !spec.Exists); err != nil {
		return nil, err
	}
	return s, nil
}
