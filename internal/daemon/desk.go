package daemon

import (
	"context"

	"troupe/internal/crew"
	"troupe/internal/tools"
)

// The requests of a directing model's host.
const (
	invoke  Method[tools.Call, tools.Result]       = "tools.invoke"
	collect Method[[]tools.Receipt, tools.Message] = "tools.collect"
	confirm Method[[]tools.Receipt, None]          = "tools.acknowledge"
	watch   Method[string, tools.Board]            = "tools.watch"
	Warm    Method[None, None]                     = "warm"
	Quit    Method[None, None]                     = "quit"
)

func (t routeTable) addDesk() {
	on(t, invoke, func(cl *crew.Client, ctx context.Context, call tools.Call) (tools.Result, error) {
		return tools.Invoke(ctx, cl, call)
	})
	on(t, collect, func(cl *crew.Client, _ context.Context, underway []tools.Receipt) (tools.Message, error) {
		return tools.Collect(cl, underway)
	})
	on(t, confirm, func(cl *crew.Client, _ context.Context, receipts []tools.Receipt) (None, error) {
		return None{}, tools.Acknowledge(cl, receipts)
	})
	on(t, watch, func(cl *crew.Client, ctx context.Context, seen string) (tools.Board, error) {
		return tools.Watch(ctx, cl, seen)
	})
	on(t, Warm, func(cl *crew.Client, ctx context.Context, _ None) (None, error) {
		cl.Warm(ctx)
		return None{}, nil
	})
	on(t, Quit, func(cl *crew.Client, ctx context.Context, _ None) (None, error) { return None{}, cl.Quit(ctx) })
}

// Invoke carries out a tool call.
func (c *Client) Invoke(ctx context.Context, call tools.Call) (tools.Result, error) {
	return Call(ctx, c, invoke, call)
}

// Collect merges the director's unread outcomes that are not underway.
func (c *Client) Collect(ctx context.Context, underway []tools.Receipt) (tools.Message, error) {
	return Call(ctx, c, collect, underway)
}

// Acknowledge marks outcomes as read.
func (c *Client) Acknowledge(ctx context.Context, receipts []tools.Receipt) error {
	_, err := Call(ctx, c, confirm, receipts)
	return err
}

// Watch waits for a newer board.
func (c *Client) Watch(ctx context.Context, seen string) (tools.Board, error) {
	return Call(ctx, c, watch, seen)
}
