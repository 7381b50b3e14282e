package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/run"
	"troupe/internal/store"
)

// ledger is what the directors have done and been told.
type ledger struct {
	// runs are all of them after the last step, oldest first.
	runs []run.Run
	// accepted has the run that each request was told of.
	accepted map[string]string
	// steers has the run of each that was not refused.
	steers        map[string]run.Run
	heard         map[run.Receipt]bool
	wrote, killed map[string]bool
	// approved is set for a worker whose files are as a reviewer approved them.
	approved  map[string]bool
	awaySince map[string]time.Time
	// expired has the runs whose director was away for a whole lease.
	expired map[string]bool
}

func (l *ledger) index(id string) int {
	return slices.IndexFunc(l.runs, func(r run.Run) bool { return r.ID == id })
}

func (w *world) noteSteer(id string, r run.Run, delivery api.Delivery) {
	copies := w.copiesOf(r.Session, id)
	w.promise(3, delivery != api.Sent || copies == 1, "%s was reported as sent, and the context has %d of it", id, copies)
	w.promise(3, delivery != api.Lost || copies == 0, "%s was reported as lost, and was read", id)
	if w.count(string(delivery)); delivery != api.Lost {
		w.steers[id] = r
	}
}

func (w *world) readOutcomes(director string) {
	d := w.daemon
	client := d.clients[director]
	if client == nil {
		return
	}
	outcomes, err := client.Unread(d.ctx, nil)
	w.must(err)
	var receipts []run.Receipt
	for _, o := range outcomes {
		w.promise(2, !w.heard[o.Run.Receipt()], "run %d was pushed again after it had been read", w.index(o.Run.ID))
		w.heard[o.Run.Receipt()], receipts = true, append(receipts, o.Run.Receipt())
	}
	_, err = client.Acknowledge(d.ctx, receipts)
	w.must(err)
}

// checkPromises is for when every goroutine waits.
func (w *world) checkPromises() {
	before := w.runs
	now, err := w.store.History(project)
	w.must(err)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = now
	w.promise(7, w.refs[mainRef] == w.usersHead, "main moved without a landing")
	for request, id := range w.accepted {
		w.promise(1, w.index(id) >= 0, "the run of %s is not in the store", request)
	}
	live, workers := 0, map[string]bool{}
	for i, r := range now {
		if since, away := w.awaySince[r.Director]; away && time.Since(since) >= settings.Lease {
			w.expired[r.ID] = true
		}
		if !r.State.Ended() {
			w.promise(1, !workers[r.Worker], "the worker of run %d has two live runs", i)
			if workers[r.Worker] = true; r.State != run.Interrupted {
				live++
			}
			w.promise(1, r.State != run.Interrupted || w.daemon.clients[r.Director] == nil, "run %d is interrupted beside its director", i)
		}
		working := slices.ContainsFunc(w.open, func(s *session) bool { return s.run.ID == r.ID })
		w.promise(8, !working || r.Phase == run.PhaseWorking && r.State == run.Running, "run %d has a session open while %s", i, r.State)
		switch wasEnded := i < len(before) && before[i].State.Ended(); {
		case wasEnded && r.State != before[i].State:
			w.promise(1, before[i].Asking() && r.State == run.Killed, "run %d ended as %s, and then as %s", i, before[i].State, r.State)
		case !wasEnded && r.State.Ended():
			w.checkOutcome(i, r)
		}
	}
	w.promise(1, live == w.daemon.engine.Driven(), "%d runs are going, and %d have a driver", live, w.daemon.engine.Driven())
}

// checkOutcome is for a run that has just ended.
func (w *world) checkOutcome(i int, r run.Run) {
	envelope, err := w.store.Envelope(r.ID)
	w.must(err)
	task, err := w.store.Task(r.ID)
	w.must(err)
	code := run.Code(envelope.Status)
	if envelope.Error != nil {
		code = envelope.Error.Code
	}
	w.count(string(code))
	w.checkTries(i, r, envelope)
	w.promise(10, !strings.Contains(task+envelope.Text(), key), "the key is in the store")
	w.promise(6, !strings.Contains(fmt.Sprint(envelope.Error), "` on spare"), "run %d was refused by a check ahead: %v", i, envelope.Error)
	w.promise(4, r.State != run.Completed || !w.lostEdits[r.ID], "run %d completed, though its last edits were lost", i)
	expected := map[run.Code]bool{
		run.Internal: task == poison, run.SetupFailed: false, run.SpawnFailed: false,
		run.OwnerGone: w.expired[r.ID], run.KilledByRequest: w.killed[r.ID] || r.Next != "" || r.Kind == run.KindLead,
	}
	if justified, needsCause := expected[code]; needsCause {
		w.promise(1, justified, "run %d ended for no reason: %s", i, envelope.Body())
	}
	if envelope.Error == nil && r.Kind.HasModel() {
		w.promise(4, w.succeeded[r.ID] || r.Accepts, "run %d is %s, though its last turn failed", i, r.State)
		for id, steered := range w.steers {
			w.promise(3, steered.ID != r.ID || w.copiesOf(r.Session, id) == 1, "run %d is %s without having read %s", i, r.State, id)
		}
	}
	for _, id := range r.After {
		dependency := w.runs[w.index(id)]
		started := w.copiesOf(r.Session, r.ID) > 0
		w.promise(4, !started || slices.ContainsFunc(w.runs, func(other run.Run) bool {
			return other.Worker == dependency.Worker && other.State == run.Completed
		}), "run %d started before its dependency had completed", i)
	}
	if working := w.worktrees[r.Worker]; working != nil && r.Next == "" && code != run.Internal {
		head := w.refs[git.Heads+branchOf(r.Worker)]
		w.promise(5, maps.Equal(working, w.files(head)), "run %d ended with work that is not committed", i)
		record, err := w.store.Worktree(r.Worker)
		w.must(err)
		w.promise(4, r.State != run.Completed || len(w.changed(record.Base, head)) == 0, "run %d completed with work that is not merged", i)
	}
}

// checkEnd is for when every run has had the chance to end, and every director has read its outcomes.
func (w *world) checkEnd() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, r := range w.runs {
		w.promise(1, r.State.Ended(), "run %d never ended; it is %s", i, r.Phase)
		w.promise(2, w.heard[r.Receipt()] || r.Next != "" || r.Kind == run.KindLead, "run %d never reached its director", i)
		if r.Merge == nil {
			continue
		}
		merges, err := w.store.MergesOf(r.Worker)
		w.must(err)
		progress, err := w.store.Progress(r.ID)
		w.must(err)
		own := slices.DeleteFunc(merges, func(m store.Merge) bool { return m.Run != r.ID || !m.Checked })
		w.promise(1, len(own) <= max(1, len(progress.Answers)), "run %d was merged %d times in %d turns", i, len(own), len(progress.Answers))
		if !w.wrote[r.ID] {
			continue
		}
		// Work that has completed must be where a landing or a drop would find it, and any other on its worker's branch.
		name, kept := fmt.Sprint("own", i), false
		for ref, commit := range w.refs {
			ownBranch := ref == git.Heads+branchOf(r.Worker)
			kept = kept || w.files(commit)[name] != "" && (!ownBranch || r.State != run.Completed)
		}
		w.promise(5, kept, "no ref has the work of run %d", i)
	}
}
