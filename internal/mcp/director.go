package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/delivery"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// director answers one client's calls in time, and adds to each answer what the director has yet to hear.
type director struct {
	ctx     context.Context
	session *delivery.Session
	// margin is the end of a call's time, which is kept for acknowledging outcomes.
	margin time.Duration

	mu    sync.Mutex
	board api.Board
	// doing is troupe's newest word on slow work, such as installing DSH.
	doing string
	late  []*job
}

// job is a call in progress. It can outlast the request that made it.
type job struct {
	tool   string
	done   chan struct{}
	result tools.Result
}

func (s *server) newDirector(dir string) (*director, error) {
	d := &director{ctx: s.ctx, margin: min(s.maxWait/8, time.Second)}
	daemon, err := client.NewIn(dir, progressLog{d, s.log})
	if err != nil {
		return nil, run.AsError(err, run.InvalidRequest)
	}
	daemon.Caller.Director = "mcp:" + uuid.NewString()
	d.session = delivery.NewSession(daemon)
	go delivery.Follow(s.ctx, daemon, func(board api.Board) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.board = board
	})
	return d, nil
}

// answer returns by the deadline, whatever the call or the daemon is doing.
func (d *director) answer(ctx context.Context, call tools.Call, deadline time.Time) tools.Result {
	call.Until = deadline.Add(-2 * d.margin)
	result := d.carryOut(ctx, call, deadline.Add(-d.margin))
	if ctx.Err() != nil {
		d.session.Release(result.Receipts) // a client ignores the answer to a call that it has cancelled
		return result
	}
	for _, j := range d.takeLate() {
		result.Append(tools.Late(j.tool, j.result))
	}
	// The answer is all that a server can know of the context.
	confirmed := make(chan struct{})
	go func() {
		defer close(confirmed)
		if d.session.Confirm(d.ctx, result.Receipts) != nil {
			d.session.Release(result.Receipts)
		}
		d.session.EndTurn()
	}()
	select {
	case <-confirmed:
	case <-time.After(time.Until(deadline)):
	}
	return result
}

func (d *director) carryOut(ctx context.Context, call tools.Call, limit time.Time) tools.Result {
	expired := time.After(time.Until(limit))
	// An earlier call may be about to start the very run that this one waits for.
	if earlier := d.oldestLate(); earlier != nil && call.Tool == tools.WaitTool {
		select {
		case <-earlier.done:
			return tools.Plain(tools.Neutral, tools.EarlierEnded)
		case <-expired:
		case <-ctx.Done():
		}
		return d.stillWorking(earlier)
	}
	work, abort := context.WithCancel(d.ctx)
	j := &job{tool: call.Tool, done: make(chan struct{})}
	go func() {
		defer abort()
		j.result = d.session.Call(work, call)
		if unread, err := d.session.Take(work); err == nil {
			j.result.Append(unread)
		}
		close(j.done)
	}()
	select {
	case <-j.done:
	case <-ctx.Done():
		abort()
		<-j.done
	case <-expired:
		d.mu.Lock()
		d.late = append(d.late, j)
		d.mu.Unlock()
		return d.stillWorking(j)
	}
	return j.result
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
