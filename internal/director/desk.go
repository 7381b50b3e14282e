// Package director gets each outcome into a directing model's context once, whatever hosts the model.
package director

import (
	"context"

	"troupe/internal/crew"
	"troupe/internal/tools"
)

// Desk is one director's side of the crew. A *daemon.Client is one, and Local is one inside the daemon.
type Desk interface {
	Invoke(ctx context.Context, call tools.Call) (tools.Result, error)
	Collect(ctx context.Context, underway []tools.Receipt) (tools.Message, error)
	Acknowledge(ctx context.Context, receipts []tools.Receipt) error
	Watch(ctx context.Context, seen string) (tools.Board, error)
}

// Local is the desk of a client in this process.
type Local struct{ Client *crew.Client }

// Invoke carries out a call.
func (l Local) Invoke(ctx context.Context, call tools.Call) (tools.Result, error) {
	return tools.Invoke(ctx, l.Client, call)
}

// Collect merges the unread outcomes that are not underway.
func (l Local) Collect(_ context.Context, underway []tools.Receipt) (tools.Message, error) {
	return tools.Collect(l.Client, underway)
}

// Acknowledge marks outcomes as read.
func (l Local) Acknowledge(_ context.Context, receipts []tools.Receipt) error {
	return tools.Acknowledge(l.Client, receipts)
}

// Watch waits for a newer board.
func (l Local) Watch(ctx context.Context, seen string) (tools.Board, error) {
	return tools.Watch(ctx, l.Client, seen)
}
