package agent

import (
	"slices"
	"sync"

	"troupe/internal/notify"
	"troupe/internal/run"
)

// maxUnread is the limit that docs/reliability.md states.
const maxUnread = 100

// Inbox holds a live run's unread steers. A send and the run's end race for its lock, so a text is
// either taken, and then read before the run can complete or ask, or refused.
type Inbox struct {
	mu     sync.Mutex
	steers []steer
	sealed bool
	added  notify.Signal
}

type steer struct {
	Message
	read chan struct{}
}

// Accept takes a text once save has stored it, and returns a channel that closes when it is read.
// The channel is nil if the run is ending.
func (in *Inbox) Accept(m Message, save func() error) (<-chan struct{}, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sealed {
		return nil, nil
	}
	if len(in.steers) >= maxUnread {
		return nil, run.Errorf(run.InvalidRequest, "the run has %d unread texts, which is the limit; wait until it has read them", maxUnread)
	}
	if err := save(); err != nil {
		return nil, err
	}
	return in.add(m), nil
}

// Restore takes a text that was stored earlier.
func (in *Inbox) Restore(m Message) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.add(m)
}

func (in *Inbox) add(m Message) <-chan struct{} {
	s := steer{m, make(chan struct{})}
	in.steers = append(in.steers, s)
	in.added.Fire()
	return s.read
}

func (in *Inbox) unread() []steer {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.steers)
}

func (in *Inbox) has(id string) bool {
	return slices.ContainsFunc(in.unread(), func(s steer) bool { return s.ID == id })
}

func (in *Inbox) markRead(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.IndexFunc(in.steers, func(s steer) bool { return s.ID == id }); i >= 0 {
		close(in.steers[i].read)
		in.steers = slices.Delete(in.steers, i, i+1)
	}
}

// SealIfRead refuses further texts, unless one is unread.
func (in *Inbox) SealIfRead() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sealed = len(in.steers) == 0
	return in.sealed
}

// Seal refuses further texts, and Reopen takes them again.
func (in *Inbox) Seal()   { in.setSealed(true) }
func (in *Inbox) Reopen() { in.setSealed(false) }

func (in *Inbox) setSealed(sealed bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sealed = sealed
}
