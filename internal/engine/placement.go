package engine

import (
	"errors"
	"fmt"
	"strings"

	"troupe/internal/agent"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// A worker stays on the machine that has its session. A new one, or one whose machine is gone, takes the first slot on any.

// How often a run may lose its machine, and on how many its setup may fail. docs/machines.md states both.
const (
	maxCutOffs = 20
	maxUnready = 3
)

// errMoved ends an attempt whose slot is on another machine than its files, so that the next makes them ready there.
var errMoved = errors.New("it has a slot on another machine")

const (
	machineLostMessage = "[troupe] Your machine was lost before all your files were saved, so your last changes may be missing, " +
		"even if their calls succeeded. Look at your files, and do again what is missing."
	// reportAgain opens a turn for a worker that had just finished then.
	reportAgain = "[troupe] Your work is not merged yet. Finish with your whole report, once it is all there."
)

// lossNotice is for a worker whose files went with a machine, in whichever run or phase that was found.
func (d *driver) lossNotice() (agent.Message, error) {
	if d.Merge == nil {
		return agent.Message{}, nil
	}
	record, err := d.engine.Store.Worktree(d.Worker)
	if err != nil || record.Loss == "" {
		return agent.Message{}, err
	}
	return agent.Message{ID: "troupe-loss-" + record.Loss, Text: machineLostMessage}, nil
}

// seekSlot joins the queue of this machine, offers the run to others, or both.
func (d *driver) seekSlot() {
	workers, hasBegun := d.env.Config().Workers, d.HasSession || d.progress.Prepared
	switch {
	case d.Merge == nil || d.On == run.Here || d.stays:
		d.enterQueue()
	case d.On != "":
		d.setOffer(d.env.Offer(d.Run, d.On, false))
	case d.Machine != "" && hasBegun && !d.machineGone:
		d.setOffer(d.env.Offer(d.Run, d.Machine, true))
	case workers == 0:
		d.setOffer(d.env.Offer(d.Run, "", false))
	default:
		d.enterQueue()
		if hasBeenHere := d.Machine == "" && hasBegun; !hasBeenHere && !isClosed(d.ticket.granted) {
			d.setOffer(d.env.Offer(d.Run, "", false))
		}
	}
}

func (d *driver) setOffer(offer node.Offer) {
	if d.offered != nil {
		d.offered.Release()
	}
	d.offered = offer
	d.waiting.Store(&wait{offer, d.ticket != nil})
}

// wait is what others may know of a run's search for a slot.
type wait struct {
	offer node.Offer
	here  bool
}

// waitsElsewhere is the offer of a run that only another machine can take, or nil.
func (d *driver) waitsElsewhere() node.Offer {
	if w := d.waiting.Load(); w != nil && !w.here {
		return w.offer
	}
	return nil
}

// takeSlot reports whether the run has a slot, and if so gives up the search for any other.
func (d *driver) takeSlot() (taken bool, _ error) {
	if d.ticket != nil && isClosed(d.ticket.granted) {
		d.setOffer(nil)
		return true, nil
	} else if d.offered == nil || !isClosed(d.offered.Ready()) {
		return false, nil
	}
	_, err := d.offered.Slot()
	switch {
	case err == nil:
		d.leaveQueue()
		d.machineGone = false
		return true, nil
	case d.On != "":
		return false, run.Errorf(run.InvalidRequest, "it cannot work on %s: %v; retry it with `--on` and another machine", d.On, err)
	case errors.Is(err, node.ErrGone):
		d.machineGone = true
	default:
		d.stays = true
	}
	if d.setOffer(nil); d.ticket == nil {
		d.seekSlot()
	}
	return d.takeSlot()
}

// slot is the one that the run has.
func (d *driver) slot() node.Slot {
	if d.ticket != nil {
		return node.Slot{Number: d.ticket.number}
	}
	slot, _ := d.offered.Slot() // takeSlot has seen its error
	return slot
}

// schedule is PhaseQueued and PhaseRequeued.
func (d *driver) schedule() error {
	err := d.awaitSlot()
	if err == nil && d.Phase == run.PhaseRequeued && d.slot().Machine != d.Machine {
		return errMoved
	}
	return err
}

// moveToSlot records the machine of the run's slot. A session stays where it was made, so elsewhere the worker gets a fresh one.
func (d *driver) moveToSlot() error {
	machine := d.slot().Machine
	if machine == d.Machine {
		return nil
	}
	if d.HasSession {
		d.progress.FreshSessions++
		d.progress.Moves++
		note := fmt.Sprintf("it moved from %s to %s, with its files and a fresh session", run.MachineName(d.Machine), run.MachineName(machine))
		d.Note(note)
		d.transcript.Note(note)
	}
	if err := d.engine.Store.SetMachine(d.Current(), machine, d.progressToSave()); err != nil {
		return run.AsError(err, run.Internal)
	}
	d.Machine = machine
	d.engine.Changed.Fire()
	return nil
}

// prepareSomewhere is PhasePreparing. What fails on another machine may be that one's fault, so it is tried here, or else on others.
func (d *driver) prepareSomewhere() (run.Event, error) {
	event, err := d.prepare()
	if err == nil || d.offered == nil || d.On != "" || d.ctx.Err() != nil || node.IsCutOff(err) || run.AsError(err, run.SetupFailed).Code != run.SetupFailed {
		return event, err
	}
	d.unready++
	if d.stays = d.env.Config().Workers > 0; !d.stays && (d.unready >= maxUnready || !d.offered.HasRival()) {
		return event, err
	}
	cause, _, _ := strings.Cut(err.Error(), "; ")
	d.Note(fmt.Sprintf("it left %s, where its files could not be made ready: %s", d.Machine, render.Excerpt(d.env.Redact(cause), 300)))
	d.machineGone = true
	d.leaveSlot()
	return "", errMoved
}

// afterCutOff gives up the slot on a machine that was cut off. It returns the error that ends the attempt, or else the run.
func (d *driver) afterCutOff(err error) error {
	d.leaveSlot()
	d.transcript.Show("")
	if d.cutOffs++; d.cutOffs > maxCutOffs {
		return run.Errorf(run.SetupFailed, "it lost its machine %d times, last %s; see `troupe machine list`, then retry it", d.cutOffs, d.Machine)
	}
	return err
}

// fingerprintOn tells apart the accounts of machines, since each has its own key.
func (d *driver) fingerprintOn(machine string) string {
	if machine != "" {
		return "machine " + machine
	}
	return d.Fingerprint
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
