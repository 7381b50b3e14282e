// Package delivery gets each outcome into a directing model's context once, whatever hosts the model.
package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// ErrGone is the cause with which to cancel a call whose host has vanished. Unlike an abort, it kills no run.
var ErrGone = errors.New("the director has gone")

// Session is one conversation of a directing model. Its host
//
//   - passes the model's tool calls to Call;
//   - asks Take for a message whenever it could put one in the context, and a board has something unread;
//   - tells Confirm the receipts of each result and message once that is in the context;
//   - tells Settle all the receipts that the context has, whenever nothing is on its way there.
type Session struct {
	conn api.Conn
	// landings counts the calls whose result is an outcome, which a push would take from them.
	landings atomic.Int32

	mu sync.Mutex
	// handed is what the host has been given since it last settled.
	handed map[run.Receipt]handover
}

type handover struct{ pushed, confirmed bool }

// NewSession starts with nothing in transit.
func NewSession(conn api.Conn) *Session {
	return &Session{conn: conn, handed: map[run.Receipt]handover{}}
}

// Call carries out a tool call. Ending ctx aborts it.
func (s *Session) Call(ctx context.Context, call tools.Call) tools.Result {
	call.RequestID, call.Began = uuid.NewString(), time.Now()
	if tools.AwaitsLanding(call.Tool) {
		s.landings.Add(1)
		defer s.landings.Add(-1)
	}
	result, err := s.invoke(ctx, call)
	if id := result.WaitFor; err == nil && id != "" {
		result, err = s.invoke(ctx, tools.WaitCall(call, id))
		if ctx.Err() != nil && err != nil && !errors.Is(context.Cause(ctx), ErrGone) {
			result, err = s.invoke(context.WithoutCancel(ctx), tools.KillCall(call, id))
			result.IsError = true
		}
	}
	switch {
	case err == nil:
		return result
	case ctx.Err() != nil:
		return tools.Aborted(call)
	}
	return tools.Refusal(err)
}

func (s *Session) invoke(ctx context.Context, call tools.Call) (result tools.Result, err error) {
	err = s.handOver(handover{}, func(inTransit []run.Receipt) ([]run.Receipt, error) {
		call.InTransit = inTransit
		result, err = tools.Invoke(ctx, s.conn, call)
		return result.Receipts, err
	})
	return result, err
}

// Take is the next message to push. It is empty while there is nothing new, or the last one is not confirmed.
func (s *Session) Take(ctx context.Context) (message tools.Message, err error) {
	err = s.handOver(handover{pushed: true}, func(inTransit []run.Receipt) ([]run.Receipt, error) {
		message = tools.Message{}
		if !s.pushing() {
			var unread []api.Outcome
			unread, err = api.Unread.Call(ctx, s.conn, inTransit)
			message = tools.MessageOf(ctx, s.conn, unread)
		}
		if s.landings.Load() > 0 {
			message = tools.Message{}
		}
		return message.Receipts, err
	})
	return message, err
}

func (s *Session) pushing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(slices.Collect(maps.Values(s.handed)), handover{pushed: true})
}

// handOver records the outcomes that fetch brings. If another call took one of them meanwhile, it fetches again.
func (s *Session) handOver(as handover, fetch func(inTransit []run.Receipt) ([]run.Receipt, error)) error {
	var lost []run.Receipt
	for {
		before := s.snapshot()
		inTransit := slices.Clone(lost)
		for receipt, h := range before {
			// A model may read a tool's outcome again, but one that was just pushed has merely crossed its call.
			if h.pushed || !h.confirmed {
				inTransit = append(inTransit, receipt)
			}
		}
		receipts, err := fetch(inTransit)
		if err != nil {
			return err
		}
		taken := s.record(as, receipts, before)
		if len(taken) == 0 {
			return nil
		}
		lost = append(lost, taken...)
	}
}

func (s *Session) snapshot() map[run.Receipt]handover {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.handed)
}

// record notes receipts as handed over, unless some have been since before. It returns those.
func (s *Session) record(as handover, receipts []run.Receipt, before map[run.Receipt]handover) (taken []run.Receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, receipt := range receipts {
		_, was := before[receipt]
		if _, is := s.handed[receipt]; is && !was {
			taken = append(taken, receipt)
		}
	}
	if len(taken) == 0 {
		for _, receipt := range receipts {
			s.handed[receipt] = as
		}
	}
	return taken
}

// Confirm marks outcomes as read.
func (s *Session) Confirm(ctx context.Context, receipts []run.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	if _, err := api.Acknowledge.Call(ctx, s.conn, receipts); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, receipt := range receipts {
		if h, ok := s.handed[receipt]; ok {
			s.handed[receipt] = handover{pushed: h.pushed, confirmed: true}
		}
	}
	return nil
}

// Release takes back outcomes that did not reach the context, so that they are sent again.
func (s *Session) Release(receipts []run.Receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, receipt := range receipts {
		delete(s.handed, receipt)
	}
}

// EndTurn lets a wait return again what was pushed so far. It is for a host that never settles.
func (s *Session) EndTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for receipt, h := range s.handed {
		if h.confirmed {
			s.handed[receipt] = handover{confirmed: true}
		}
	}
}

// Settle confirms what the context has, and takes back all else that was handed over.
func (s *Session) Settle(ctx context.Context, has []run.Receipt) error {
	handed := slices.Collect(maps.Keys(s.snapshot()))
	if err := s.Confirm(ctx, has); err != nil {
		return err
	}
	s.Release(handed)
	return nil
}
