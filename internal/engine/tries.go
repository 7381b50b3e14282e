package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"troupe/internal/run"
	"troupe/internal/store"
)

// A run's tries follow one another under its id. A reviewer's lies within that of the author, who may have to go on.

// errNextTry ends an attempt, so that the next begins with the worker whom the progress now names.
var errNextTry = errors.New("the next worker starts in a fresh session")

func (d *driver) lineup() run.Lineup { return *cmp.Or(d.progress.Lineup, &d.Lineup) }

func (d *driver) role() run.Role {
	if d.reviewing() {
		return run.RoleReview
	}
	return d.lineup().Role()
}

// noteModel follows each change of the progress that may give the run to another model.
func (d *driver) noteModel() {
	model := d.Model
	if l := d.lineup(); d.reviewing() {
		model = l.Reviewer
	} else if len(l.Models) > 0 {
		model = l.Models[l.At]
	}
	d.current.Store(&model)
}

// model is the one that has the run now. Any goroutine may ask.
func (d *driver) model() run.Model { return *cmp.Or(d.current.Load(), &d.admitted.Model) }

// settleTry charges the try in progress with what the run has spent since it was last called, and returns that try.
func (d *driver) settleTry() (*run.Try, error) {
	r, err := d.engine.Store.Run(d.ID)
	if err != nil {
		return nil, run.AsError(err, run.Internal)
	}
	p := &d.progress
	if len(p.Tries) == 0 {
		p.Tries = []run.Try{{Role: d.Lineup.Role(), Model: d.Model}}
	}
	spent, at := r.Usage.Minus(sumOf(p.Tries)), len(p.Tries)-1
	for at > 0 && !d.reviewing() && p.Tries[at].Role == run.RoleReview {
		at--
	}
	p.Tries[at].Usage = p.Tries[at].Usage.Plus(spent)
	return &p.Tries[at], nil
}

// addTry follows the change of the progress that gives the run to another worker.
// The deadline is for each worker, and a timeout of the run's own for all of them.
func (d *driver) addTry() {
	d.noteModel()
	d.progress.Tries = append(d.progress.Tries, run.Try{Role: d.role(), Model: d.model()})
	d.setWorked(0)
}

func (d *driver) setWorked(worked time.Duration) {
	if d.Timeout == 0 {
		d.allowance.Set(d.env.Config().Deadline, worked)
		d.saveWorked(worked)
	}
}

// handOver gives the work to the lineup's worker, who is told only the director's messages and the hand-off.
// One write does so, and the attempt then ends.
func (d *driver) handOver(next run.Lineup, handOff string, reset *run.Difference) (err error) {
	p := &d.progress
	event := d.sendBack(handOff)
	p.Lineup, p.Reset, p.Answers = &next, reset, make([]string, p.Turn)
	p.EarlierRepairs, p.Repairs, p.Warned, p.Ending = p.EarlierRepairs+p.Repairs, 0, false, nil
	if reset != nil || p.Review != nil && p.Review.Objections == "" { // objections stay with the files
		p.Review = nil
	}
	p.FreshSessions++
	p.TryTurn, p.TrySession, p.Moves = p.Turn, p.FreshSessions, 0
	d.outcome.Notes = slices.DeleteFunc(d.outcome.Notes, func(note string) bool { return note == noToolNote })
	d.addTry()
	d.leaveSlot()
	d.inbox.Reopen()
	return cmp.Or(d.advance(event), errNextTry)
}

// inherit takes from the run before this one what must outlast a question or a failure: a hand-over that had not begun,
// and a reviewer's objections. It returns what the worker must be told of those.
func (d *driver) inherit() (opening string, _ error) {
	if d.Previous == "" || d.Kind != run.KindWorker {
		return "", nil
	}
	previous, runErr := d.engine.Store.Run(d.Previous)
	before, err := d.engine.progressOf(d.Previous)
	if err := cmp.Or(runErr, err); err != nil || previous.State == run.Completed {
		return "", err
	}
	if last := len(before.Tries) - 1; last > 0 && before.Turn == before.TryTurn && len(before.Answers) == before.Turn {
		if ended, _ := d.engine.Store.Envelope(d.Previous); ended.Usage == sumOf(before.Tries[:last]) { // a broken store fails the next write
			d.progress.Reset, opening = before.Reset, "\n\n"+before.Opening
		}
	}
	switch review := before.Review; {
	case review == nil || review.Objections == "":
	case review.Held: // the director has had a say, which a new review takes into account
		d.progress.Review, opening = &store.Review{Earlier: review.Objections}, "\n"+objected(review.Objections)
	default:
		d.progress.Review = &store.Review{Head: review.Head, Objections: review.Objections, Heard: review.Heard}
	}
	return opening, nil
}

func sumOf(tries []run.Try) (sum run.Usage) {
	for _, try := range tries {
		sum = sum.Plus(try.Usage)
	}
	return sum
}

// addTries completes the envelope of a run that had several.
func (d *driver) addTries(e *run.Envelope) {
	e.Repairs = d.progress.EarlierRepairs + d.progress.Repairs
	if len(d.progress.Tries) < 2 {
		return
	}
	_, _ = d.settleTry() // a store that fails refuses the envelope too
	e.Tries = slices.DeleteFunc(slices.Clone(d.progress.Tries), func(t run.Try) bool {
		return d.Resubmits() && t.Role != run.RoleReview && t.Usage.Tokens() == 0 // the run before this one did the work
	})
}
