package director

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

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
	desk Desk
	// chores counts the calls whose result is an outcome, which a push would take from them.
	chores atomic.Int32

	mu sync.Mutex
	// handed is what the host has been given since it last settled.
	handed map[tools.Receipt]handover
}

type handover struct{ pushed, confirmed bool }

// NewSession starts with nothing underway.
func NewSession(desk Desk) *Session {
	return &Session{desk: desk, handed: map[tools.Receipt]handover{}}
}

// Call carries out a tool call. Ending ctx aborts it.
func (s *Session) Call(ctx context.Context, call tools.Call) tools.Result {
	call.RequestID, call.Began = uuid.NewString(), time.Now()
	if tools.IsChore(call.Tool) {
		s.chores.Add(1)
		defer s.chores.Add(-1)
	}
	result, err := s.invoke(ctx, call)
	if id := result.Attend; err == nil && id != "" {
		result, err = s.invoke(ctx, tools.Attending(call, id))
		if ctx.Err() != nil && err != nil && !errors.Is(context.Cause(ctx), ErrGone) {
			result, err = s.invoke(context.WithoutCancel(ctx), tools.Killing(call, id))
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
	err = s.handOver(handover{}, func(underway []tools.Receipt) ([]tools.Receipt, error) {
		call.Underway = underway
		result, err = s.desk.Invoke(ctx, call)
		return result.Receipts, err
	})
	return result, err
}

// Take is the next message to push. It is empty while there is nothing new, or the last one is not confirmed.
func (s *Session) Take(ctx context.Context) (message tools.Message, err error) {
	err = s.handOver(handover{pushed: true}, func(underway []tools.Receipt) ([]tools.Receipt, error) {
		message = tools.Message{}
		if !s.pushing() {
			message, err = s.desk.Collect(ctx, underway)
		}
		if s.chores.Load() > 0 {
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
func (s *Session) handOver(as handover, fetch func(underway []tools.Receipt) ([]tools.Receipt, error)) error {
	var lost []tools.Receipt
	for {
		before := s.snapshot()
		underway := slices.Clone(lost)
		for receipt, h := range before {
			// A model may read a tool's outcome again, but one that was just pushed has merely crossed its call.
			if h.pushed || !h.confirmed {
				underway = append(underway, receipt)
			}
		}
		receipts, err := fetch(underway)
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

func (s *Session) snapshot() map[tools.Receipt]handover {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.handed)
}

// record notes receipts as handed over, unless some have been since before. It returns those.
func (s *Session) record(as handover, receipts []tools.Receipt, before map[tools.Receipt]handover) (taken []tools.Receipt) {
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
func (s *Session) Confirm(ctx context.Context, receipts []tools.Receipt) error {
	if len(receipts) == 0 {
		return nil
	}
	if err := s.desk.Acknowledge(ctx, receipts); err != nil {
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
func (s *Session) Release(receipts []tools.Receipt) {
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
func (s *Session) Settle(ctx context.Context, has []tools.Receipt) error {
	handed := slices.Collect(maps.Keys(s.snapshot()))
	if err := s.Confirm(ctx, has); err != nil {
		return err
	}
	s.Release(handed)
	return nil
}
