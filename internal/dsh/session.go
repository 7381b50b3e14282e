package dsh

import (
	"context"
	"errors"
	"sync"
	"time"

	"troupe/internal/awake"
	"troupe/internal/render"
	"troupe/internal/run"
)

// sessionCallLimit is how long a host may take over a call on a session before it counts as hung.
const sessionCallLimit = time.Minute

type session struct {
	host  *host
	id    string
	read  []string
	guard Guard

	// The queue has no bound, so that one slow run never holds up the host's other sessions.
	mu     sync.Mutex
	events []Event
	ready  chan struct{}
	// unreadable counts answers in a row that DSH could not read, by Event.Child.
	unreadable map[bool]int
}

type sessionParams struct {
	Session  string    `json:"session"`
	Messages []Message `json:"messages,omitempty"`
}

// Message is a text for a session. Its id lets a later attempt see whether it got there.
type Message struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Interrupt, unless empty, stops each command that the message would wait for, and is added to its output.
	Interrupt string `json:"interrupt,omitempty"`
}

func (h *host) Open(o Opening) (Session, error) {
	s := &session{host: h, id: o.Session, guard: o.Bounds.Guard, ready: make(chan struct{}, 1), unreadable: map[bool]int{}}
	h.mu.Lock()
	_, taken := h.sessions[s.id]
	if !taken {
		h.sessions[s.id] = s
	}
	h.mu.Unlock()
	if taken {
		return nil, run.Errorf(run.ResumeBusy, "session %s is already open", s.id)
	}
	var opened struct {
		Read []string `json:"read"`
	}
	if err := s.call("open", o, &opened); err != nil {
		s.forget()
		return nil, explainStored(s.id, err)
	}
	s.read = opened.Read
	return s, nil
}

func (h *host) SessionDir(ctx context.Context, id string) (string, error) {
	var dir string
	err := h.call(ctx, "sessionDir", sessionParams{Session: id}, &dir)
	return dir, explainStored(id, err)
}

func explainStored(id string, err error) error {
	thrown, ok := errors.AsType[*pluginError](err)
	switch {
	case ok && thrown.code == "NOT_FOUND":
		return run.Errorf(run.ResumeNotFound,
			"this DSH has no session %q; resume it with the DSH and DSH_HOME that made it, or retry the run to go on in a fresh session", render.Cut(id, 100))
	case ok && thrown.code == "BUSY":
		return run.Errorf(run.ResumeBusy, "another DSH process, such as `dsh web`, has session %s open; stop that process, then try again", id)
	case ok && thrown.code == "CORRUPT":
		return run.Errorf(run.ResumeCorrupt, "session %s cannot be read (%s); retry the run to go on in a fresh session", id, render.Excerpt(thrown.message, 400))
	}
	return err
}

// call cannot be abandoned, since the session's state would be unknown. It ends a hung host instead.
func (s *session) call(method string, params, result any) error {
	defer awake.AfterFunc(sessionCallLimit, func() { s.host.stop(0) })()
	return s.host.call(context.Background(), method, params, result)
}

func (s *session) Messages() []string { return s.read }

func (s *session) Steer(messages ...Message) error {
	return s.call("steer", sessionParams{Session: s.id, Messages: messages}, nil)
}

func (s *session) Jobs(ctx context.Context) (jobs []Job, err error) {
	err = s.host.call(ctx, "jobs", sessionParams{Session: s.id}, &jobs)
	return jobs, err
}

func (s *session) Close() {
	if err := s.call("close", sessionParams{Session: s.id}, nil); err != nil {
		s.host.stop(exitGrace) // nothing else proves that the session is free
	}
	s.forget()
}

func (s *session) forget() {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	delete(s.host.sessions, s.id)
}

// post queues an event, and never waits.
func (s *session) post(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case e.Kind == eventLimits:
		go e.Reply(e.Limits.plan(), nil)
		return
	case e.Kind == EventUsage && e.Failure.Code == "":
		s.unreadable[e.Child] = 0
	case e.Kind == EventFailed && e.Failure.unreadable():
		if s.unreadable[e.Child]++; s.unreadable[e.Child] > unreadableRetries {
			s.unreadable[e.Child] = 0
			break
		}
		go e.Reply(Retry, nil) // it is admitted like any request, so budgets still hold
		e = Event{Session: e.Session, Kind: EventRetry, Failure: e.Failure, Child: e.Child}
	}
	s.events = append(s.events, e)
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func (s *session) Ready() <-chan struct{} { return s.ready }

func (s *session) Events() []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	events := s.events
	s.events = nil
	return events
}
