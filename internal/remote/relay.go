package remote

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/local"
	"troupe/internal/node"
)

// awaitReply are the kinds of event for which a session may wait.
var awaitReply = []dsh.EventKind{dsh.EventAdmit, dsh.EventFailed, dsh.EventUsage, dsh.EventTool, dsh.EventStep, dsh.EventCompact}

// relay passes a session's events to the daemon, and sends its files home after each tool call.
type relay struct {
	node.Session
	*hosted
	close   func() error
	staging local.Staging
	// edited has a value while the files may be newer than those last sent.
	edited, closed chan struct{}
	running        sync.WaitGroup

	replies sync.Map
	events  int
}

func (g *guest) answerForSession() {
	onDirectory(g, open, nil, g.open)
	errClosed := errors.New("no session is open")
	steer.on(g.peer, func(_ context.Context, messages []dsh.Message) (api.None, error) {
		if r := g.session.Load(); r != nil {
			return api.None{}, r.Steer(messages...)
		}
		return api.None{}, errClosed
	})
	jobs.on(g.peer, func(context.Context, api.None) ([]job, error) {
		if r := g.session.Load(); r != nil {
			return convert(r.Jobs(), func(j dsh.Job) job { return job(j) }), nil
		}
		return nil, errClosed
	})
	closeSession.on(g.peer, func(context.Context, api.None) (api.None, error) {
		if r := g.session.Swap(nil); r != nil {
			return api.None{}, r.close()
		}
		return api.None{}, nil
	})
	answer.on(g.peer, func(a eventReply) {
		if r := g.session.Load(); r != nil {
			if reply, waits := r.replies.LoadAndDelete(a.To); waits {
				reply.(func(any, error))(a.Result, a.Error.err())
			}
		}
	})
}

// open returns the ids of the messages that the session has.
func (g *guest) open(ctx context.Context, h *hosted, o local.Opening) ([]string, error) {
	if _, err := h.project.repo.Worktree(h.Record.Dir); err != nil {
		return nil, err
	}
	o.Tried, h.Used = h.Used, true
	if err := h.save(); err != nil {
		return nil, err
	}
	session, err := h.project.Open(ctx, h.Worker, o)
	if err != nil {
		return nil, err
	}
	r := &relay{Session: session, hosted: h, staging: o.Staging, edited: make(chan struct{}, 1), closed: make(chan struct{})}
	r.close = sync.OnceValue(func() error {
		err := session.Close()
		close(r.closed)
		r.running.Wait()
		r.forward()
		return err
	})
	g.session.Store(r)
	r.running.Go(func() { r.whenever(session.Ready(), r.forward) })
	r.running.Go(func() { r.whenever(r.edited, r.sendFiles) })
	if h.SentOn == h.Head && h.Sent == "" || h.Run.Attempt > 1 { // a lost link may have kept some back
		r.markEdited()
	}
	return session.Messages(), nil
}

func (r *relay) whenever(signal <-chan struct{}, do func()) {
	for {
		select {
		case <-signal:
			do()
		case <-r.closed:
			return
		}
	}
}

func (r *relay) forward() {
	if events := convert(r.Events(), r.wrap); len(events) > 0 {
		happened.send(r.guest.peer, events)
	}
}

func (r *relay) wrap(e dsh.Event) event {
	switch e.Kind {
	case dsh.EventResult:
		r.markEdited()
	case dsh.EventUsage:
		r.guest.noteExchange(e.Model, e.Exchange())
	default:
	}
	// The daemon knows nothing of this machine's secrets.
	e.Text, e.Failure.Message = r.project.Redact(e.Text), r.project.Redact(e.Failure.Message)
	wrapped := event{Event: e, Running: convert(e.Jobs, func(j dsh.Job) job { return job(j) }), Error: failureOf(e.Err)}
	if e.Reply != nil && slices.Contains(awaitReply, e.Kind) {
		r.events++
		wrapped.ReplyTo = r.events
		r.replies.Store(r.events, e.Reply)
	}
	return wrapped
}

func (r *relay) markEdited() {
	select {
	case r.edited <- struct{}{}:
	default:
	}
}

// sendFiles holds up no step. What it misses goes with the next, or with the commit.
func (r *relay) sendFiles() {
	ctx := r.guest.peer.ctx
	tree, err := r.project.Peek(ctx, r.Worker, r.staging)
	if err == nil {
		err = r.send(ctx, tree, "")
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("send a worker's files home", "worker", r.Record.Name, "error", err)
	}
}
