package rig

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"

	"troupe/internal/scripted"
)

// Script answers a model request.
type Script func(ctx context.Context, r scripted.Request) scripted.Reply

// Actor plays the model for the conversations that begin with its Brief.
type Actor struct {
	// Brief is a text that routes requests to this actor. More text may surround it.
	Brief string

	t      testing.TB
	script Script
	turns  chan Turn

	mu       sync.Mutex
	requests []scripted.Request
}

// Turn is a model request that waits for the test to answer it.
type Turn struct {
	scripted.Request
	// Abandoned closes when the client hangs up.
	Abandoned <-chan struct{}
	reply     chan scripted.Reply
}

// Reply answers the request.
func (t Turn) Reply(reply scripted.Reply) { t.reply <- reply }

// Actor gives the replies in order. Requests beyond them wait for Next.
func (r *Rig) Actor(replies ...scripted.Reply) *Actor {
	var mu sync.Mutex
	turns := make(chan Turn, 1024)
	a := r.Scripted(func(ctx context.Context, request scripted.Request) scripted.Reply {
		turn := Turn{Request: request, Abandoned: ctx.Done(), reply: make(chan scripted.Reply, 1)}
		mu.Lock()
		if len(replies) > 0 {
			turn.Reply(replies[0])
			replies = replies[1:]
		} else {
			turns <- turn
		}
		mu.Unlock()
		select {
		case reply := <-turn.reply:
			return reply
		case <-ctx.Done():
			return scripted.Reply{Drop: true}
		}
	})
	a.turns = turns
	return a
}

// Scripted is an actor that a function plays.
func (r *Rig) Scripted(script Script) *Actor {
	c := &r.stage.cast
	c.mu.Lock()
	defer c.mu.Unlock()
	a := &Actor{Brief: fmt.Sprintf("[part %d]", len(c.actors)), t: r.T, script: script}
	c.actors = append(c.actors, a)
	return a
}

// Next waits for the next request that has no reply ready.
func (a *Actor) Next() Turn {
	a.t.Helper()
	return Receive(a.t, "a model request of "+a.Brief, a.turns)
}

// Requests are all that the actor has had.
func (a *Actor) Requests() []scripted.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Last is the actor's newest request.
func (a *Actor) Last() scripted.Request {
	a.t.Helper()
	requests := a.Requests()
	if len(requests) == 0 {
		a.t.Fatalf("%s has had no request", a.Brief)
	}
	return requests[len(requests)-1]
}

// Ask is the reply with which a worker asks its director.
func Ask(question string) scripted.Reply {
	return scripted.Tool("ask_director", map[string]any{"question": question})
}

// cast routes each request to the actor whose brief comes first in it.
type cast struct {
	mu     sync.Mutex
	actors []*Actor
}

var briefPattern = regexp.MustCompile(`\[part \d+\]`)

func (c *cast) answer(ctx context.Context, request scripted.Request) scripted.Reply {
	for _, message := range request.Messages {
		if a := c.find(briefPattern.FindString(message.Text)); a != nil {
			a.mu.Lock()
			a.requests = append(a.requests, request)
			a.mu.Unlock()
			return a.script(ctx, request)
		}
	}
	return scripted.Fail(http.StatusBadRequest, "no actor's brief is in this request")
}

func (c *cast) find(brief string) *Actor {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.actors, func(a *Actor) bool { return a.Brief == brief }); i >= 0 {
		return c.actors[i]
	}
	return nil
}
