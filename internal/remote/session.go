package remote

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/node"
)

// session is one that is open on another machine. It ends with its link.
type session struct {
	peer     *peer
	read     []string
	ready    chan struct{}
	unfollow func() bool

	mu     sync.Mutex
	events []dsh.Event
}

func (s *session) follow(p *peer) {
	s.peer = p
	s.unfollow = context.AfterFunc(p.ctx, func() { s.add(dsh.Event{Kind: dsh.EventLost, Err: node.ErrLost}) })
}

func (s *session) post(p *peer, events []event) {
	s.add(convert(events, func(e event) dsh.Event {
		e.Jobs, e.Err = convert(e.Running, func(j job) dsh.Job { return dsh.Job(j) }), e.Error.err()
		e.Reply = func(result any, err error) {
			if raw, unfit := json.Marshal(result); e.ReplyTo != 0 {
				answer.send(p, eventReply{e.ReplyTo, raw, failureOf(errors.Join(err, unfit))})
			}
		}
		return e.Event
	})...)
}

func (s *session) add(events ...dsh.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, events...)
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func (s *session) Messages() []string     { return s.read }
func (s *session) Ready() <-chan struct{} { return s.ready }

func (s *session) Events() (events []dsh.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.events = s.events, nil
	return events
}

func (s *session) Steer(messages ...dsh.Message) error {
	_, err := steer.call(context.Background(), s.peer, messages)
	return err
}

func (s *session) Jobs() []dsh.Job {
	running, _ := jobs.call(context.Background(), s.peer, api.None{}) // the loss of a link has an event of its own
	return convert(running, func(j job) dsh.Job { return dsh.Job(j) })
}

// Close leaves a node that is cut off to close the session itself, as it does when its lease ends or the next link comes.
func (s *session) Close() error {
	s.unfollow()
	if _, err := closeSession.call(context.Background(), s.peer, api.None{}); !errors.Is(err, node.ErrLost) {
		return err
	}
	return nil
}
