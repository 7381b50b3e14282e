package mcp

import (
	"cmp"
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/client"
	"troupe/internal/conversation"
	"troupe/internal/delivery"
	"troupe/internal/run"
)

// lastConfirmation bounds what a director that leaves spends on outcomes that its client has just recorded.
const lastConfirmation = 2 * time.Second

// toolUseKey is in the _meta of Claude Code's calls.
const toolUseKey = "claudecode/toolUseId"

// admitted is a call whose director is known.
type admitted struct {
	director *director
	caller   conversation.Caller
	// done, if set, is to be told when the call's result has reached the context.
	done func()
}

// admit finds a call's director: its conversation, or else the connection. It may first have a question for the client.
func (s *server) admit(ctx context.Context, req *sdk.CallToolRequest) (a admitted, question *sdk.CallToolResult, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t, ok := conversation.ThreadOf(req.Params.Meta); ok {
		a.director, a.caller, err = s.codexDirector(t)
		return a, nil, err
	}
	known := false
	if toolUse, ok := req.Params.Meta[toolUseKey].(string); ok && s.client == Claude {
		s.readNotes()
		a.caller, a.done, known = s.notes.Claim(toolUse)
	}
	if !known {
		a.caller = conversation.Caller{Director: s.anonymous, Unwakeable: true}
		s.mu.Unlock() // the client may be slow to answer
		a.caller.Dir, question, err = s.root(ctx, req)
		s.mu.Lock()
		// One that fails to answer has not moved.
		if question != nil || err != nil && s.lastRoot == "" {
			return a, question, err
		}
		s.lastRoot = cmp.Or(a.caller.Dir, s.lastRoot)
		a.caller.Dir = cmp.Or(s.lastRoot, ".")
	}
	if a.director = s.directors[a.caller.Director]; a.director == nil {
		a.director = s.newDirector(a.caller)
	}
	return a, nil, s.connect(a.director, a.caller.Dir)
}

// connect has a director's workers start in dir from now on. It needs mu.
func (s *server) connect(d *director, dir string) error {
	if d.dir == dir {
		return nil
	}
	daemon, err := client.NewIn(dir, progressLog{d, s.log})
	if err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	d.dir, daemon.Caller.Director = dir, d.name
	d.link.use(d.ctx, daemon, d.showBoard)
	return nil
}

// leave disconnects a director, whose runs go on for the lease. It needs mu, and returns a channel that closes when that is done.
func (s *server) leave(d *director) <-chan struct{} {
	if s.directors[d.name] == d {
		delete(s.directors, d.name)
	}
	d.gone(delivery.ErrGone)
	left := make(chan struct{})
	go func() {
		defer close(left)
		ctx, cancel := context.WithTimeout(context.Background(), lastConfirmation)
		defer cancel()
		d.confirmRecorded(ctx)
		d.link.close()
	}()
	return left
}

func (s *server) leaveAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.directors {
		<-s.leave(d)
	}
}
