package simulation

import (
	"maps"
	"slices"

	"troupe/internal/dsh"
	"troupe/internal/node"
	"troupe/internal/run"
)

// slotsPerSpare is how many runs another machine takes.
const slotsPerSpare = 2

// placement is where runs work. The world's lock guards it.
type placement struct {
	offers      []*offer
	directories map[string]*directory
	// sessionOn has the machine of each session, and lostEdits the runs whose last edits went with theirs.
	sessionOn map[string]string
	lostEdits map[string]bool
}

// directory is a worker's, as local's record of it has it.
type directory struct {
	machine      string
	unsent, lost bool
}

// offer is a node.Offer.
type offer struct {
	*daemon
	run, machine string
	pinned       bool
	ready        chan struct{}
	answered     bool
	slot         node.Slot
	err          error
}

func (e environment) Offer(r run.Run, machine string, pinned bool) node.Offer {
	e.mu.Lock()
	defer e.mu.Unlock()
	o := &offer{daemon: e.daemon, run: r.ID, machine: machine, pinned: pinned, ready: make(chan struct{})}
	if !e.frozen {
		e.offers = append(e.offers, o)
		e.answerOffers()
	}
	return o
}

func (o *offer) Ready() <-chan struct{}   { return o.ready }
func (o *offer) Slot() (node.Slot, error) { return o.slot, o.err }
func (*offer) Obstacle() string           { return "" }
func (*offer) Held() bool                 { return true }
func (*offer) HasRival() bool             { return false }

func (o *offer) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offers = slices.DeleteFunc(o.offers, func(other *offer) bool { return other == o })
	o.answerOffers()
}

func (w *world) answerOffers() {
	for _, o := range w.offers {
		for _, s := range w.spares {
			if o.answered || o.machine != "" && o.machine != s.name {
				continue
			}
			if s.gone && o.pinned {
				o.err = node.ErrGone
			} else if !s.gone {
				o.slot = w.freeSlot(s.name)
			}
			if o.answered = o.err != nil || o.slot.Number > 0; o.answered {
				close(o.ready)
			}
		}
	}
}

func (w *world) freeSlot(machine string) node.Slot {
	for slot := (node.Slot{Machine: machine, Number: 1}); slot.Number <= slotsPerSpare; slot.Number++ {
		if !slices.ContainsFunc(w.offers, func(o *offer) bool { return o.slot == slot }) {
			return slot
		}
	}
	return node.Slot{}
}

func (w *world) directoryOf(worker string) *directory {
	if w.directories[worker] == nil {
		w.directories[worker] = &directory{}
	}
	return w.directories[worker]
}

// moveTo makes the worker's directory on a machine, unless that has gone since it gave the slot.
func (n *fakeNode) moveTo(machine string) error {
	return n.change(func() error {
		dir := n.directoryOf(n.run.Worker)
		if dir.lost || dir.machine != machine {
			if n.worktrees[n.run.Worker] != nil {
				n.count("move")
			}
			*dir = directory{machine: machine}
		}
		if dir.lost = slices.ContainsFunc(n.spares, func(s *spare) bool { return s.name == machine && s.gone }); dir.lost {
			return node.ErrGone
		}
		return nil
	})
}

// place is for a session that opens.
func (s *session) place() error {
	dir := s.directoryOf(s.run.Worker)
	if dir.lost {
		return node.ErrGone
	}
	s.machine, dir.unsent = dir.machine, dir.machine != ""
	if s.spec.Aside != "" { // a reviewer begins again on another machine, as its brief has all that it needs
		s.name += s.machine
	}
	held := node.Slot{Machine: s.machine, Number: s.slot}
	s.promise(8, s.machine == "" || slices.ContainsFunc(s.offers, func(o *offer) bool { return o.run == s.run.ID && o.slot == held }), "a session has no slot on %s", s.machine)
	s.promise(8, s.run.On == "" || s.run.On == run.MachineName(s.machine), "a run for %s works on %q", s.run.On, s.machine)
	s.promise(8, s.machine != "" || s.workers > 0 || s.run.Merge == nil || s.run.On == run.Here, "a run works here, with no workers")
	s.promise(3, len(s.contexts[s.name]) == 0 || s.sessionOn[s.name] == s.machine, "a session of %q is opened on %q", s.sessionOn[s.name], s.machine)
	s.sessionOn[s.name] = s.machine
	return nil
}

// cutOff ends the sessions of a machine, which may yet come back.
func (w *world) cutOff(machine string) {
	for _, s := range slices.Clone(w.open) {
		if s.machine == machine {
			w.count("cut off")
			s.leave()
			s.post(dsh.Event{Kind: dsh.EventLost, Err: node.ErrLost})
		}
	}
}

func (w *world) lose(machine string) {
	w.cutOff(machine)
	w.spares[slices.IndexFunc(w.spares, func(s *spare) bool { return s.name == machine })].gone = true
	for _, dir := range w.directories {
		dir.lost = dir.lost || dir.machine == machine
	}
	w.answerOffers()
}

// loseWithEdits loses a session's machine before that has sent home more than these files.
func (w *world) loseWithEdits(s *session, sent files, hadWritten bool) {
	w.say("%s is lost with those edits", s.machine)
	w.lostEdits[s.run.ID] = !maps.Equal(sent, w.worktrees[s.run.Worker])
	w.worktrees[s.run.Worker], w.wrote[s.run.ID] = sent, hadWritten
	w.lose(s.machine)
}

func (w *world) disturbSpare() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch s := pick(w, w.spares...); {
	case s.gone:
		w.bringBack(s)
	case w.oneIn(2):
		w.say("%s is cut off for a moment", s.name)
		w.cutOff(s.name)
	default:
		w.say("%s is lost", s.name)
		w.lose(s.name)
	}
}

func (w *world) bringBack(s *spare) {
	w.say("%s comes back", s.name)
	s.gone = false
	w.answerOffers()
}

// bringAllBack is for the runs that wait for a machine.
func (w *world) bringAllBack() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.spares {
		if s.gone {
			w.bringBack(s)
		}
	}
}
