package crew

import (
	"slices"
	"sync"

	"troupe/internal/notify"
	"troupe/internal/run"
)

// inbox holds a live run's unread texts. A send and the run's end race for its lock, so a text is
// either taken, and then read before the run can complete or ask, or refused.
type inbox struct {
	mu     sync.Mutex
	steers []steer
	sealed bool
	added  notify.Signal
}

type steer struct {
	id, text string
	read     chan struct{}
}

// accept takes a text once save has stored it, and returns a channel that closes when it is read.
// The channel is nil if the run is ending.
func (in *inbox) accept(id, text string, save func() error) (<-chan struct{}, error) {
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
	return in.add(id, text), nil
}

// add needs mu held, or an inbox that nobody else has yet.
func (in *inbox) add(id, text string) <-chan struct{} {
	s := steer{id: id, text: text, read: make(chan struct{})}
	in.steers = append(in.steers, s)
	in.added.Fire()
	return s.read
}

func (in *inbox) unread() []steer {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.steers)
}

func (in *inbox) has(id string) bool {
	return slices.ContainsFunc(in.unread(), func(s steer) bool { return s.id == id })
}

func (in *inbox) markRead(id string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.IndexFunc(in.steers, func(s steer) bool { return s.id == id }); i >= 0 {
		close(in.steers[i].read)
		in.steers = slices.Delete(in.steers, i, i+1)
	}
}

// sealIfRead refuses further texts, unless one is unread.
func (in *inbox) sealIfRead() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sealed = len(in.steers) == 0
	return in.sealed
}

func (in *inbox) seal()   { in.setSealed(true) }
func (in *inbox) reopen() { in.setSealed(false) }

func (in *inbox) setSealed(sealed bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.sealed = sealed
}
