package hosted

import (
	"context"
	"errors"

	"troupe/internal/crew"
	"troupe/internal/store"
)

// Stop stops the project's Lead, unless that has ended, and returns once it and its workers are gone.
func (ls *Leads) Stop(ctx context.Context, cl *crew.Client) (stopped bool, _ error) {
	l, err := ls.toStop(cl)
	if l == nil {
		return false, err
	}
	l.stop(errStopped)
	select {
	case <-l.done:
		return true, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// toStop is the project's live Lead. One that is interrupted gets a driver that has only to see it off.
func (ls *Leads) toStop(cl *crew.Client) (*lead, error) {
	defer ls.takeTurn(cl)()
	ls.gate.Lock()
	defer ls.gate.Unlock()
	if l := ls.live[cl.Project()]; l != nil || ls.ctx.Err() != nil {
		return l, context.Cause(ls.ctx)
	}
	row, err := cl.Store().NewestLead(cl.Project())
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil || row.State != Running {
		return nil, err
	}
	l := ls.newLead(cl.Caller, row)
	l.stop(errStopped)
	ls.start(l, nil)
	return l, nil
}
