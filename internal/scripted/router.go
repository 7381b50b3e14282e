package scripted

import (
	"context"
	"net/http"
	"strings"
	"sync"
)

// Script answers one model request.
type Script func(ctx context.Context, r Request) Reply

// Steps gives a conversation the replies in order.
func Steps(replies ...Reply) Script {
	return func(_ context.Context, r Request) Reply {
		if r.Step() >= len(replies) {
			return Fail(http.StatusBadRequest, "the script has ended")
		}
		return replies[r.Step()]
	}
}

// Ask is the reply with which a worker asks its director.
func Ask(question string) Reply { return Tool("ask_director", map[string]any{"question": question}) }

// Write is the reply with which a worker writes a file.
func Write(path, content string) Reply {
	return Tool("write", map[string]any{"file_path": path, "content": content})
}

// Router serves many conversations, each from the script of the brief that opened it.
type Router struct{ scripts sync.Map }

// Route gives a brief its script. No brief may be part of another.
func (router *Router) Route(brief string, script Script) { router.scripts.Store(brief, script) }

// Answer is the router as one script.
func (router *Router) Answer(ctx context.Context, r Request) Reply {
	for _, m := range r.Messages {
		for brief, script := range router.scripts.Range {
			if m.Role == roleUser && strings.Contains(m.Text, brief.(string)) {
				return script.(Script)(ctx, r)
			}
		}
	}
	return Fail(http.StatusBadRequest, "the scripted model has no script for this conversation")
}
