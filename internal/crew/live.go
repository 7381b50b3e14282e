package crew

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"troupe/internal/awake"
	"troupe/internal/notify"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// liveRun is a run that has a driver. Only the driver changes the fields above mu.
type liveRun struct {
	run.Run
	crew       *Crew
	name, task string
	place      worker.Place
	// ticket is nil while the run has no use for a slot.
	ticket    *ticket
	allowance awake.Allowance
	progress  progress
	// snapshot is set for a worker without a worktree.
	snapshot *snapshot
	redact   func(string) string
	// interrupted is set once an attempt may have left part of the run in the session.
	interrupted bool
	// logged counts the transcript's bytes.
	logged atomic.Int64
	// sent is the model of the newest request.
	sent run.Model
	// denied and work are for the envelope.
	denied string
	work   run.Work

	// ctx ends, with a *run.Error or ErrStopping as its cause, when the run must stop.
	ctx  context.Context
	stop context.CancelCauseFunc
	// done closes once the run has its envelope, or has been left interrupted.
	done  chan struct{}
	inbox inbox
	// progressed fires when the transcript grows.
	progressed notify.Signal

	mu    sync.Mutex
	shown liveStatus
}

// liveStatus is what others may see of a live run.
type liveStatus struct {
	pid      int
	activity string
	// unsaved is the run's envelope, if the store has refused it.
	unsaved *run.Envelope
}

func (l *liveRun) discard() {
	l.stop(nil)
	l.leaveSlot()
}

func (l *liveRun) status() liveStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.shown
}

func (l *liveRun) show(change func(*liveStatus)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.shown)
	l.crew.stirred.Fire()
}

func (l *liveRun) doing(activity string) {
	activity = run.Excerpt(l.redact(activity), 80)
	l.show(func(s *liveStatus) { s.activity = activity })
}

// tell shows what the run waits for, and notes it for whoever follows the transcript.
func (l *liveRun) tell(activity string) {
	l.doing(activity)
	l.note(activity)
}

func (l *liveRun) move(to run.State) error {
	if l.State == to {
		return nil
	}
	if err := l.crew.store.Move(l.ID, l.State, to); err != nil {
		return err
	}
	l.State = to
	l.crew.changed.Fire()
	return nil
}

func (l *liveRun) stopIfUnsaved(err error) {
	if err != nil {
		slog.Error("store", "run", l.ID, "error", err)
		l.stop(run.AsError(err, run.Internal))
	}
}
