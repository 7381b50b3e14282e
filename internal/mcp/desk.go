package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/daemon"
	"troupe/internal/director"
	"troupe/internal/run"
	"troupe/internal/tools"
)

const progressEvery = 2 * time.Second

// desk answers one director's calls in time, and adds to each answer what the director has yet to hear.
type desk struct {
	ctx     context.Context
	session *director.Session
	// margin is the end of a call's time, which is kept for collecting outcomes.
	margin time.Duration

	mu    sync.Mutex
	board tools.Board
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

func (s *server) newDesk(dir string) (*desk, error) {
	d := &desk{ctx: s.ctx, margin: min(s.maxWait/8, time.Second)}
	client, err := daemon.NewClientIn(dir, progressLog{d, s})
	if err != nil {
		return nil, run.AsError(err, run.InvalidRequest)
	}
	client.Caller.Director = "mcp:" + uuid.NewString()
	d.session = director.NewSession(client)
	go director.Follow(s.ctx, client, func(board tools.Board) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.board = board
	})
	return d, nil
}

type progressLog struct {
	desk   *desk
	server *server
}

func (p progressLog) Write(line []byte) (int, error) {
	p.desk.mu.Lock()
	p.desk.doing = strings.TrimSpace(string(line))
	p.desk.mu.Unlock()
	return p.server.log.Write(line)
}

// answer returns by the deadline, whatever the call is doing.
func (d *desk) answer(ctx context.Context, call tools.Call, deadline time.Time) tools.Result {
	call.Until = deadline.Add(-2 * d.margin)
	result := d.carryOut(ctx, call, deadline.Add(-d.margin))
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	texts, receipts := []string{result.Text}, result.Receipts
	if ctx.Err() == nil {
		for _, j := range d.takeLate() {
			texts = append(texts, fmt.Sprintf("your earlier %s: %s", j.tool, j.result.Text))
			receipts = append(receipts, j.result.Receipts...)
		}
		if riders, err := d.session.Take(ctx); err == nil && riders.Text != "" {
			texts, receipts = append(texts, riders.Text), append(receipts, riders.Receipts...)
		}
	}
	// A client ignores the answer to a call that it has cancelled. Otherwise the answer is the context.
	if errors.Is(ctx.Err(), context.Canceled) || d.session.Confirm(ctx, receipts) != nil {
		d.session.Release(receipts)
	}
	d.session.EndTurn()
	result.Text = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
	return result
}

func (d *desk) carryOut(ctx context.Context, call tools.Call, limit time.Time) tools.Result {
	expired := time.After(time.Until(limit))
	// An earlier call may be about to start the very run that this one waits for.
	if earlier := d.oldestLate(); earlier != nil && call.Tool == tools.WaitTool {
		select {
		case <-earlier.done:
			return tools.Result{}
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

func (d *desk) stillWorking(j *job) tools.Result {
	d.mu.Lock()
	defer d.mu.Unlock()
	return tools.Overdue(j.tool, d.doing)
}

func (d *desk) oldestLate() *job {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.late) == 0 {
		return nil
	}
	return d.late[0]
}

func (d *desk) takeLate() (finished []*job) {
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

// reportProgress tells a client that asked for it what the workers are doing, until stop returns.
func (d *desk) reportProgress(ctx context.Context, req *sdk.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for step := 1.0; ; step++ {
			select {
			case <-time.After(min(progressEvery, 2*d.margin)):
			case <-ctx.Done():
				return
			}
			d.mu.Lock()
			message := d.doing
			if len(d.board.Panel) > 0 {
				message = strings.Join(d.board.Panel, "; ")
			}
			d.mu.Unlock()
			// The call's answer follows whether or not this arrives.
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: step, Message: message})
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
