package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/conversation"
	"troupe/internal/delivery"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// tick is how often the server looks at the files through which a client tells of a conversation.
const tick = 250 * time.Millisecond

// director answers one conversation's calls in time, and adds to each answer what the director has yet to hear.
type director struct {
	name string
	// ctx ends, with delivery.ErrGone, when the conversation or its client has gone.
	ctx        context.Context
	gone       context.CancelCauseFunc
	link       *link
	session    *delivery.Session
	transcript *conversation.Transcript
	// margin is the end of a call's time, which is kept for acknowledging outcomes.
	margin time.Duration
	// timedOut reports whether a call that was just cancelled ran out of time.
	timedOut func() bool
	// dir and thread, which is set for Codex, are guarded by the server's mu.
	dir    string
	thread *thread
	// confirming keeps a call from beginning while outcomes are half confirmed.
	confirming sync.Mutex

	mu    sync.Mutex
	board api.Board
	// doing is troupe's newest word on slow work, such as installing DSH.
	doing string
	late  []*job
	turn  string
	// turnOver closes when a call shows that the model is in a later turn.
	turnOver chan struct{}
	// pending is when each outcome went to the client that is not yet in the transcript, and sends how often each has.
	pending map[run.Receipt]time.Time
	sends   map[run.Receipt]int
	// checked is set once the transcript has been searched for what an earlier server sent.
	checked bool
}

// job is a call in progress. It can outlast the request that made it.
type job struct {
	tool   string
	done   chan struct{}
	result tools.Result
}

// newDirector adds one that is not yet connected. It needs mu.
func (s *server) newDirector(c conversation.Caller) *director {
	d := &director{
		name: c.Director, link: &link{}, transcript: conversation.NewTranscript(c.Transcript), checked: c.Transcript == "",
		margin: min(s.maxWait/8, time.Second), timedOut: s.requests.timedOut, turnOver: make(chan struct{}),
		pending: map[run.Receipt]time.Time{}, sends: map[run.Receipt]int{},
	}
	d.ctx, d.gone = context.WithCancelCause(s.ctx)
	d.session = delivery.NewSession(d.link)
	s.directors[d.name] = d
	if c.Transcript != "" {
		go func() {
			for ticks := time.Tick(tick); d.ctx.Err() == nil; <-ticks {
				d.confirmRecorded(d.ctx)
			}
		}()
	}
	return d
}

func (d *director) showBoard(board api.Board) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.board = board
}

func (d *director) lastBoard() api.Board {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.board
}

// enter notes the turn of a call. It returns whether that is new, and a channel that closes if the call is left behind.
func (d *director) enter(turn string) (isNew bool, abandoned <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if isNew = turn != d.turn; isNew {
		close(d.turnOver)
		d.turn, d.turnOver = turn, make(chan struct{})
	}
	// Claude Code brings the model the result of a call from an earlier turn. Codex does not.
	if d.thread != nil {
		abandoned = d.turnOver
	}
	return isNew, abandoned
}

// answer returns by the deadline, whatever the call or the daemon is doing.
func (d *director) answer(ctx context.Context, call tools.Call, turn string, deadline time.Time) tools.Result {
	call.Until, call.Polls = deadline.Add(-2*d.margin), true
	result, wanted := d.carryOut(ctx, call, turn, deadline.Add(-d.margin))
	if !wanted || ctx.Err() != nil {
		d.session.Release(result.Receipts) // a client ignores the answer to a call that it has cancelled
		result.Receipts = nil
		return result
	}
	for _, j := range d.takeLate() {
		result.Append(tools.Late(j.tool, j.result))
	}
	read, confirmed := d.handOver(&result), make(chan struct{})
	go func() {
		defer close(confirmed)
		d.confirm(d.ctx, read)
	}()
	select {
	case <-confirmed:
	case <-time.After(time.Until(deadline)):
	}
	return result
}

// carryOut also reports whether the client still wants the result.
func (d *director) carryOut(ctx context.Context, call tools.Call, turn string, limit time.Time) (_ tools.Result, wanted bool) {
	expired := time.After(time.Until(limit))
	newTurn, abandoned := d.enter(turn)
	// An earlier call may be about to start the very run that this one waits for.
	if earlier := d.oldestLate(); earlier != nil && call.Tool == tools.WaitTool {
		d.settle(ctx, newTurn)
		select {
		case <-earlier.done:
			return tools.Plain(tools.Neutral, tools.EarlierEnded), true
		case <-abandoned:
			return tools.Aborted(call), false
		case <-expired:
		case <-ctx.Done():
		}
		return d.stillWorking(earlier), true
	}
	work, abort := context.WithCancelCause(d.ctx)
	j := &job{tool: call.Tool, done: make(chan struct{})}
	go func() {
		defer abort(nil)
		d.settle(work, newTurn)
		j.result = d.session.Call(work, call)
		if unread, err := d.session.Take(work); err == nil {
			j.result.Append(unread)
		}
		close(j.done)
	}()
	// Only the user's abort kills a task's run. Any other call that a client gives up goes on, or at least its runs do.
	waiting := false
	select {
	case <-j.done:
		return j.result, true
	case <-ctx.Done():
		if !d.timedOut() {
			abort(nil)
			<-j.done
			return j.result, false
		}
	case <-abandoned:
	case <-expired:
		waiting = true
	}
	if !waiting && tools.OnlyWaits(call.Tool) {
		abort(delivery.ErrGone)
		<-j.done
		d.session.Release(j.result.Receipts)
		return tools.Aborted(call), false
	}
	d.mu.Lock()
	d.late = append(d.late, j)
	d.mu.Unlock()
	return d.stillWorking(j), waiting
}

func (d *director) stillWorking(j *job) tools.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	return tools.Overdue(j.tool, d.doing)
}

func (d *director) oldestLate() *job {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.late) == 0 {
		return nil
	}
	return d.late[0]
}

func (d *director) takeLate() (finished []*job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.late = slices.DeleteFunc(d.late, func(j *job) bool {
		select {
		case <-j.done:
			finished, d.doing = append(finished, j), ""
			return true
		default:
			return false
		}
	})
	return finished
}
