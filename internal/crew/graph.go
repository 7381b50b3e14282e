package crew

import (
	"context"
	"slices"
	"strings"

	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// maxAfter is how many runs one may wait for.
const maxAfter = 100

// newestOf is where the workers of these runs have got to.
func (c *Crew) newestOf(ids []string) ([]run.Run, error) {
	var newest []run.Run
	for _, id := range ids {
		r, err := c.store.Run(id)
		if err == nil && r.Next != "" {
			r, err = c.store.NewestOfSession(r.Session)
		}
		if err != nil {
			return nil, err
		}
		newest = append(newest, r)
	}
	return newest, nil
}

// dependencies resolves the names in `after`.
func (cl *Client) dependencies(names []string) ([]run.Run, error) {
	if len(names) > maxAfter {
		return nil, run.Errorf(run.InvalidRequest, "`after` names %d runs, and the limit is %d; name fewer", len(names), maxAfter)
	}
	var runs []run.Run
	for _, name := range names {
		r, err := cl.Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(other run.Run) bool { return other.Worker == r.Worker }) {
			runs = append(runs, r)
		}
	}
	return runs, nil
}

// upstream visits the unfinished workers that a run waits for, directly or not, until found is true of one.
func (c *Crew) upstream(after []string, found func(run.Run) bool) (bool, error) {
	seen := map[string]bool{}
	for after = slices.Clone(after); len(after) > 0; {
		newest, err := c.newestOf(after)
		if err != nil {
			return false, err
		}
		after = nil
		for _, r := range newest {
			if found(r) {
				return true, nil
			}
			if !seen[r.ID] && !r.State.Ended() {
				seen[r.ID], after = true, append(after, r.After...)
			}
		}
	}
	return false, nil
}

// checkCycle refuses a resumed worker that would wait for itself. The caller holds gate.
func (c *Crew) checkCycle(r run.Run) error {
	cyclic, err := c.upstream(r.After, func(other run.Run) bool { return other.Worker == r.Worker })
	if cyclic {
		return run.Errorf(run.InvalidRequest, "with that `after`, %s would wait for itself; leave out the run that leads back to it", r.Name())
	}
	return err
}

func incomplete(r run.Run) bool { return r.State != run.Completed }

// awaitTurn waits for the run's dependencies and then for a slot. It returns their results, for the brief.
func (l *liveRun) awaitTurn() (results string, _ error) {
	for len(l.After) > 0 && !l.progress.Prepared {
		changed := l.crew.changed.Next()
		newest, err := l.crew.newestOf(l.After)
		if err != nil {
			return "", run.AsError(err, run.Internal)
		}
		for _, r := range newest {
			if !r.Unfinished() && r.State != run.Completed {
				return "", run.Errorf(run.DependencyFailed,
					"it waited for %s (%s), which ended as %s; resume that, and spawn this one again", r.Name(), r.ID, r.State)
			}
		}
		if !slices.ContainsFunc(newest, run.Run.Unfinished) {
			if results, err = l.crew.resultsOf(newest); err != nil {
				return "", run.AsError(err, run.Internal)
			}
			break
		}
		l.leaveSlot() // a worker that it waits for may have been resumed just after the spawn
		if err := l.move(run.Queued); err != nil {
			return "", run.AsError(err, run.Internal)
		}
		select {
		case <-changed:
		case <-l.ctx.Done():
			return "", context.Cause(l.ctx)
		}
	}
	return results, l.takeSlot()
}

func (c *Crew) resultsOf(completed []run.Run) (string, error) {
	texts := []string{worker.ResultsFollow}
	for _, r := range completed {
		merges, err := c.store.MergesOf(r.Worker)
		if err != nil {
			return "", err
		}
		if last := len(merges) - 1; last >= 0 && merges[last].Fate == store.Dropped {
			return "", run.Errorf(run.DependencyFailed, "it waited for %s (%s), whose work was dropped; spawn it without that one", r.Name(), r.ID)
		}
		envelope, err := c.store.Envelope(r.ID)
		if err != nil {
			return "", err
		}
		texts = append(texts, worker.ResultOf(r, envelope))
	}
	return strings.Join(texts, "\n"), nil
}

// describeWait says whom a queued run waits for. A store that cannot say fails the run itself.
func (c *Crew) describeWait(item *Listed) {
	newest, _ := c.newestOf(item.After)
	for _, r := range newest {
		if r.Unfinished() {
			item.WaitsFor = append(item.WaitsFor, r.Name())
		}
	}
	if len(item.WaitsFor) > 0 {
		item.Blocked, _ = c.upstream(item.After, func(r run.Run) bool { return r.Asking() || r.State == run.Interrupted })
	}
}
