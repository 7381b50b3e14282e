package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/awake"
	"troupe/internal/dsh"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/panics"
	"troupe/internal/run"
	"troupe/internal/store"
)

const (
	// A run whose host has died this often gets a host of its own. If that dies too, the run is to blame.
	lossesBeforeIsolation = 2
	// A Lead has no time limit, so its count of losses starts again after an attempt that lasts this long.
	leadLossWindow = time.Minute
)

// driver takes one run through its phases. One goroutine has it; others use only admitted and the fields below it.
type driver struct {
	run.Run
	engine   *Engine
	task     string
	progress store.Progress
	// outcome gathers what the envelope will say besides how the run ended.
	outcome   run.Envelope
	allowance awake.Allowance
	// losses are those of its host, and cutOffs those of its machine. unready counts the machines on which it could not be prepared.
	losses, cutOffs, unready int
	// ticket is for a slot here, and offered for one on another machine.
	ticket  *ticket
	offered node.Offer
	// machineGone is set once it has waited a lease for the machine with its session, and stays if no other can take it.
	machineGone, stays bool
	// repaired is set while it is this run's turn to repair a conflict.
	repaired func()

	// These are the current attempt's.
	node      node.Node
	workspace node.Workspace
	merger    merge.Merger

	admitted run.Run
	// current is the model that has the run, once the driver has begun.
	current atomic.Pointer[run.Model]
	attempt atomic.Int64
	waiting atomic.Pointer[wait]
	hostPID int
	caller  api.Caller
	env     Environment
	// keys is env, as what can be given other keys.
	keys *keyedEnvironment
	// ctx ends, with a *run.Error or api.ErrStopping as its cause, when the run must stop.
	ctx  context.Context
	stop context.CancelCauseFunc
	// done closes once the run has its envelope, or the engine has closed.
	done       chan struct{}
	inbox      agent.Inbox
	transcript agent.Transcript
	// unsaved is the run's envelope, if the store has refused it.
	unsaved atomic.Pointer[run.Envelope]
}

// newDriver is a driver that has no run yet. The caller must start or release it.
func (e *Engine) newDriver(task string, caller api.Caller, env Environment) *driver {
	keys := newKeyedEnvironment(env)
	d := &driver{engine: e, task: task, caller: caller, env: keys, keys: keys, done: make(chan struct{})}
	d.ctx, d.stop = context.WithCancelCause(e.ctx)
	d.transcript.Append = func(entries ...run.Entry) error { return e.Store.Append(d.currentAttempt(), entries...) }
	d.transcript.Changed, d.transcript.Redact, d.transcript.Stop = e.Progressed.Fire, keys.Redact, d.stop
	return d
}

func (d *driver) currentAttempt() run.Attempt {
	return run.Attempt{Run: d.admitted.ID, Number: int(d.attempt.Load())}
}

func (d *driver) restoreSteers(r run.Run) error {
	unread, err := d.engine.Store.UnreadSteers(r.ID)
	for _, steer := range unread {
		d.inbox.Restore(agent.Message{ID: steer.ID, Text: steer.Text})
	}
	return err
}

func (d *driver) release() {
	d.stop(nil)
	d.leaveSlot()
	d.endRepair()
}

// Activity and Note make the driver a node.Reporter.
func (d *driver) Activity(text string) { d.transcript.Activity(text) }

func (d *driver) Note(text string) {
	if !slices.Contains(d.outcome.Notes, text) {
		d.outcome.Notes = append(d.outcome.Notes, text)
	}
}

// drive makes attempts until the run has its envelope. If the engine closes first, the next one's Reconcile finds the run.
func (d *driver) drive() {
	d.restoreAllowance()
	d.noteModel()
	d.outcome.Notes, d.outcome.Denied = d.progress.Notes, d.progress.Denied
	var err error
	for again := true; again; {
		err = panics.Catch(d.makeAttempt)
		if again = errors.Is(err, dsh.ErrHostLost) || asksForAttempt(err); again {
			err = d.nextAttempt(err)
			again = err == nil
		}
	}
	d.inbox.Seal()
	if errors.Is(err, api.ErrStopping) {
		return
	}
	e := d.outcome
	d.addTries(&e)
	if err != nil {
		e.Status, e.Result, e.Question, e.Held, e.Error = run.Failed, "", "", false, run.AsError(err, run.SpawnFailed)
		e.Error.Message = d.env.Redact(e.Error.Message)
	}
	e.Result, e.Question = d.env.Redact(e.Result), d.env.Redact(e.Question)
	d.saveEnvelope(e)
}

func asksForAttempt(err error) bool {
	return errors.Is(err, errFreshSession) || errors.Is(err, errNextTry) || errors.Is(err, errNewKeys) ||
		errors.Is(err, errMoved) || node.IsCutOff(err)
}

// nextAttempt follows the loss of a host or a machine, the leaving of a session or a change of keys, or says why the run ends instead.
func (d *driver) nextAttempt(cause error) error {
	if errors.Is(cause, dsh.ErrHostLost) {
		d.losses++
	}
	r, err := d.engine.Store.Restart(d.Current(), false)
	if err != nil {
		return run.AsError(err, run.Internal)
	}
	d.Run = r
	d.attempt.Store(int64(r.Attempt))
	if !errors.Is(cause, errNextTry) {
		d.transcript.Note(fmt.Sprintf("%v; resuming", cause))
	}
	return nil
}

// makeAttempt takes the run through its phases. It returns dsh.ErrHostLost, or an error that asksForAttempt, if another should follow.
func (d *driver) makeAttempt() (err error) {
	d.node, d.workspace = d.env.Node(d.Run), nil
	defer d.node.Fence(d.Current())
	began := time.Now()
	err = d.acquire()
	for d.outcome.Status = ""; err == nil && d.outcome.Status == ""; {
		var event run.Event
		if event, err = d.step(); event != "" && err == nil {
			err = d.advance(event)
		}
	}
	if d.Kind == run.KindLead && time.Since(began) > leadLossWindow {
		d.losses = 0
	}
	if node.IsCutOff(err) {
		err = d.afterCutOff(err)
	}
	switch lost := errors.Is(err, dsh.ErrHostLost); {
	case err != nil && d.ctx.Err() != nil && (lost || asksForAttempt(err) || d.Phase != run.PhaseWorking):
		err = context.Cause(d.ctx) // the stop caused the error
	case lost && d.losses < lossesBeforeIsolation || asksForAttempt(err):
		return err
	case lost:
		err = run.Errorf(run.NonzeroExit,
			"DSH died %d times under this run, the last time with no other run in it: %v; see its log, then retry it", d.losses+1, err)
	case err != nil && d.Phase != run.PhaseWorking:
		err = run.AsError(err, run.SetupFailed)
	}
	if d.workspace == nil || errors.Is(err, api.ErrStopping) {
		return err
	}
	return d.accountForFiles(err)
}

// acquire gets what the attempt works with: the repository, and the worker's files.
func (d *driver) acquire() (err error) {
	if d.Merge != nil || !d.Kind.HasModel() {
		if d.merger, err = d.newMerger(); err != nil {
			return err
		}
	}
	if d.Kind.HasModel() {
		d.workspace, err = d.node.Acquire(d.ctx, d.Current(), d)
	}
	return err
}

// step does the work of the run's phase. It returns the event that follows, or else sets the outcome's status.
func (d *driver) step() (run.Event, error) {
	switch d.Phase {
	case run.PhaseBlocked:
		return run.EventEnqueue, d.awaitDependencies()
	case run.PhaseQueued, run.PhaseRequeued:
		return run.EventSchedule, d.schedule()
	case run.PhasePreparing:
		return d.prepareSomewhere()
	case run.PhaseWorking:
		return d.work()
	default:
	}
	switch d.Kind {
	case run.KindLand:
		return "", d.land()
	case run.KindDrop:
		return "", d.drop()
	default:
		return d.merge()
	}
}

// progressToSave has what the outcome says so far, which a later attempt might not find out again.
func (d *driver) progressToSave() store.Progress {
	d.progress.Notes, d.progress.Denied = d.outcome.Notes, d.outcome.Denied
	return d.progress
}

func (d *driver) advance(event run.Event) error {
	phase, err := d.engine.Store.Advance(d.Current(), event, d.progressToSave())
	if err != nil {
		return run.AsError(err, run.Internal)
	}
	if event == run.EventSendBack {
		d.transcript.Record(run.Entry{Kind: run.EntryOpening, Text: d.progress.Opening})
	}
	d.Phase = phase
	d.engine.Changed.Fire()
	return nil
}

// saveEnvelope stores the envelope. While the store refuses it, the envelope waits here and waiters are told why.
func (d *driver) saveEnvelope(envelope run.Envelope) {
	for {
		err := d.end(envelope)
		if err == nil {
			return
		}
		slog.Error("store the envelope", "run", d.ID, "error", err)
		d.unsaved.Store(&envelope)
		d.engine.Changed.Fire()
		if !awake.Sleep(d.engine.ctx, time.Second) {
			return
		}
	}
}

func (d *driver) end(envelope run.Envelope) error {
	err := ignoreStale(d.engine.Store.End(d.currentAttempt(), envelope)) // a waiter may have stored it
	if err == nil {
		d.engine.Changed.Fire()
	}
	return err
}

// SaveUnsaved tries again to store the envelope of a run that has ended, and says why it is still unsaved.
func (e *Engine) SaveUnsaved(id string) error {
	if d := e.driver(id); d != nil && d.unsaved.Load() != nil {
		if err := d.end(*d.unsaved.Load()); err != nil {
			return run.Errorf(run.Internal, "run %s has ended, and its outcome is unsaved until it can be stored: %v", id, err)
		}
	}
	return nil
}

func ignoreStale(err error) error {
	if errors.Is(err, store.ErrStale) {
		return nil
	}
	return err
}
