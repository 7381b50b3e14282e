package dsh

import (
	"context"
	"encoding/json"

	"github.com/sourcegraph/jsonrpc2"
)

// EventHandler answers an event of auto-team's plugin. Each has a goroutine of its own.
type EventHandler func(event json.RawMessage) (any, error)

func (h *host) MountLead(ctx context.Context, setup any, onLeadEvent EventHandler) error {
	h.onLeadEvent.Store(&onLeadEvent)
	return h.call(ctx, "mountLead", setup, nil)
}

func (h *host) Act(ctx context.Context, act, view any) error { return h.call(ctx, "act", act, view) }

func (h *host) handleLead(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) {
	onLeadEvent := h.onLeadEvent.Load()
	if onLeadEvent == nil || req.Params == nil {
		return
	}
	go func() {
		answer, err := (*onLeadEvent)(*req.Params)
		// If the reply cannot be sent, the session learns that its host is lost.
		switch {
		case req.Notif:
		case err != nil:
			wire := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
			wire.SetError("refused")
			_ = conn.ReplyWithError(ctx, req.ID, wire)
		default:
			_ = conn.Reply(ctx, req.ID, answer)
		}
	}()
}
