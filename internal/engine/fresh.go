package engine

import (
	"errors"

	"troupe/internal/agent"
	"troupe/internal/run"
)

// maxFreshSessions is how often one run may fill its context beyond compaction. docs/reliability.md states it.
const maxFreshSessions = 3

// errFreshSession ends an attempt, so that the next begins in a fresh session, from the worker's files and a hand-off.
var errFreshSession = errors.New("it gets a fresh session, with its files and the director's messages")

// leaveSession ends the attempt, and makes all that follow, of this run and the worker's later ones, use a fresh session.
func (d *driver) leaveSession(why string) error {
	d.progress.FreshSessions++
	d.Note("it went on in a fresh session, since " + why)
	if err := d.saveProgress(); err != nil {
		return err
	}
	d.transcript.Note(why)
	return errFreshSession
}

// outgrow deals with a context that compaction could not shorten.
func (d *driver) outgrow(full *agent.ContextFullError) error {
	const setting = "set the model's `contextWindow` in DSH's settings to what its server really takes"
	switch {
	case d.Kind != run.KindWorker: // a Lead's goal and team are tied to its session
		return run.Errorf(run.ModelError, "the conversation does not fit the model's context window (%s); %s, or resume it with a larger model", full.Cause, setting)
	case !full.Shrinks:
		return run.Errorf(run.ModelError, "the brief, with the director's other messages and the project's instructions, does not fit the model's context window (%s); "+
			"start a new run with less, or resume this one with a larger model; or enlarge the server's context, and %s", full.Cause, setting)
	case d.progress.FreshSessions-d.progress.TrySession-d.progress.Moves >= maxFreshSessions:
		return run.Errorf(run.ModelError, "the context filled up in %d sessions, and could not be compacted (%s); %s, or use a larger model; then resume the run",
			maxFreshSessions+1, full.Cause, setting)
	}
	d.transcript.Note(full.Error())
	return d.leaveSession("its context was full and could not be compacted")
}

// saveProgress stores the progress without a change of phase.
func (d *driver) saveProgress() error {
	if err := d.engine.Store.SaveProgress(d.Current(), d.progressToSave()); err != nil {
		return run.AsError(err, run.Internal)
	}
	return nil
}
