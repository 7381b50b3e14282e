package simulation

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/node"
	"troupe/internal/run"
)

// spare is another machine. The world's lock guards it.
type spare struct {
	name string
	// broken is set if it fails every check, and gone while it takes no run.
	broken, gone bool
	// check is set while it runs one, and takes whether it is then lost.
	check chan bool
}

func (w *world) addSpares() {
	for i := range pick(w, 0, 0, 1, 2, 4) {
		w.spares = append(w.spares, &spare{name: fmt.Sprint("spare", i), broken: w.oneIn(4)})
	}
	if w.workers = settings.Workers; len(w.spares) > 0 {
		w.workers = pick(w, 0, 1, 1, 2)
	}
	w.say("there are %d workers, and %d other machines", w.workers, len(w.spares))
}

func (w *world) checkingSpares() []*spare {
	return slices.DeleteFunc(slices.Clone(w.spares), func(s *spare) bool { return s.check == nil })
}

func (n *fakeNode) Spare(context.Context, run.Rules) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.spares) - len(n.checkingSpares())
}

// verifyOnSpare lasts until the schedule ends the check.
func (n *fakeNode) verifyOnSpare(ctx context.Context, v node.Verification, report node.Reporter) (none node.Verdict, _ error) {
	ends := make(chan bool, 1)
	s, err := get(n.daemon, func() *spare {
		for _, s := range n.spares {
			if s.check == nil && v.Prefer(s.name) {
				s.check = ends
				return s
			}
		}
		return nil
	})
	if s == nil || err != nil {
		return none, node.ErrNoMachine
	}
	report.Activity("checking")
	var lost bool
	select {
	case lost = <-ends:
	case <-ctx.Done():
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.check = nil; ctx.Err() != nil {
		return none, context.Cause(ctx)
	} else if lost {
		return none, node.ErrNoMachine
	}
	verdict := n.verdictOn(v, s.name, s.broken)
	if verdict.Fault == nil {
		n.count("a check ahead passes")
	}
	return verdict, nil
}

func (w *world) endCheckAhead(s *spare) {
	lost := w.oneIn(6)
	w.say("the check on %s ends (broken: %v, lost: %v)", s.name, s.broken, lost)
	s.check <- lost
}
