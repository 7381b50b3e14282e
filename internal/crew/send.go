package crew

import (
	"context"
	"errors"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
)

// receiptPatience is how long a send waits for the worker to read before it answers "pending".
const receiptPatience = time.Second

// SendRequest steers a run.
type SendRequest struct {
	RequestID string `json:"requestId"`
	Run       string `json:"run"`
	Text      string `json:"text"`
}

// Delivery is what has become of a text.
type Delivery string

// What can become of a text.
const (
	Sent    Delivery = "sent"    // it is in the worker's durable context
	Pending Delivery = "pending" // it is stored, and waits for the worker's next step
	Lost    Delivery = "lost"    // the run ended without reading it
)

// Receipt answers a send.
type Receipt struct {
	Run      run.Run  `json:"run"`
	Delivery Delivery `json:"delivery"`
}

// Send gives a run a text.
func (cl *Client) Send(ctx context.Context, req SendRequest) (Receipt, error) {
	c := cl.crew
	if req.RequestID == "" {
		return Receipt{}, errNoRequestID
	}
	if err := CheckText("text", req.Text); err != nil {
		return Receipt{}, err
	}
	r, err := cl.Find(req.Run)
	if err != nil {
		return Receipt{}, err
	}
	l, read, err := cl.post(r.ID, req)
	if err != nil {
		return Receipt{}, err
	}
	if read != nil && r.State == run.Running {
		select {
		case <-read:
		case <-l.done:
		case <-time.After(receiptPatience):
		case <-ctx.Done():
		}
	}
	return c.receipt(r.ID, req.RequestID)
}

// post stores the text unless the run is ending or the request is a repeat.
func (cl *Client) post(runID string, req SendRequest) (*liveRun, <-chan struct{}, error) {
	c := cl.crew
	c.gate.Lock()
	defer c.gate.Unlock()
	if c.ctx.Err() != nil {
		return nil, nil, ErrStopping
	}
	if _, err := c.store.Steer(req.RequestID); !errors.Is(err, store.ErrNotFound) {
		return nil, nil, err
	}
	steer := store.Steer{ID: req.RequestID, RunID: runID, Text: dsh.Launch{Env: cl.Env}.Redactor()(req.Text)}
	l := c.liveRun(runID)
	if l == nil {
		// An interrupted run reads it when it recovers.
		if err := c.store.AddSteer(steer); !errors.Is(err, store.ErrStale) {
			return nil, nil, err
		}
		return nil, nil, nil
	}
	read, err := l.inbox.accept(steer.ID, req.Text, func() error { return c.store.AddSteer(steer) })
	return l, read, err
}

// receipt reads the run before the text, since a text that is unread after the run has ended stays so.
func (c *Crew) receipt(runID, steerID string) (Receipt, error) {
	r, err := c.store.Run(runID)
	if err != nil {
		return Receipt{}, err
	}
	steer, err := c.store.Steer(steerID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return Receipt{Run: r, Delivery: Lost}, nil
	case err != nil:
		return Receipt{}, err
	case steer.Read:
		return Receipt{Run: r, Delivery: Sent}, nil
	case r.State.Ended():
		return Receipt{Run: r, Delivery: Lost}, nil
	}
	return Receipt{Run: r, Delivery: Pending}, nil
}
