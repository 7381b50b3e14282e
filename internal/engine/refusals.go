package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/throttle"
)

// While a provider refuses an account, that account's queued runs get no slot. They go on when a request is served, which
// they test with pings and then with one of them, or when their director shows a key that works.

// throttle is that of the account which the run now uses. Any goroutine may ask.
func (d *driver) throttle() *throttle.Throttle {
	fingerprint := d.admitted.Fingerprint
	if keys := d.keys.current.Load(); keys != nil {
		fingerprint = keys.fingerprint
	}
	return d.engine.providers.Of(fingerprint, d.model().Provider)
}

// saveRefusal keeps with a queued run what holds it there. A zero refusal is none.
func (d *driver) saveRefusal(refusal throttle.Refusal) error {
	if d.progress.Refusal == refusal.Cause {
		return nil
	}
	d.progress.Refusal, d.progress.RefusedSince = refusal.Cause, refusal.Since
	return d.saveProgress()
}

// restoreRefusal comes before a recovered run asks for a slot, or each new daemon would fail as many runs as there are slots.
func (d *driver) restoreRefusal() {
	if p := d.progress; p.Refusal != "" {
		d.engine.providers.Of(d.Fingerprint, d.Model.Provider).RestoreRefusal(p.Refusal, p.RefusedSince)
	}
}

// refusing is the throttle whose refusal keeps a run in the queue, or nil.
func (e *Engine) refusing(r run.Run) *throttle.Throttle {
	if d := e.driver(r.ID); d != nil && d.waitsElsewhere() == nil && (r.Phase == run.PhaseQueued || r.Phase == run.PhaseRequeued) {
		if _, refused := d.throttle().Refusal(); refused {
			return d.throttle()
		}
	}
	return nil
}

// describeWait tells of a run that is in the queue while its provider refuses or fails.
func (e *Engine) describeWait(item *api.Listed) {
	d := e.driver(item.ID)
	if d == nil || item.Phase != run.PhaseQueued && item.Phase != run.PhaseRequeued {
		return
	}
	if offer := d.waitsElsewhere(); offer != nil {
		item.Activity = cmp.Or(offer.Obstacle(), item.Activity)
	} else if refusal, refused := d.throttle().Refusal(); refused {
		item.Activity, item.NeedsDirector = "refused: "+refusal.Cause, true
	} else if d.throttle().Outage() != "" {
		item.Activity = "waits for a free slot, while " + d.model().Provider + " is failing"
	}
}

// CheckProviders fails if none of the runs can get on, because a provider has refused their account after since.
// If its last refusal is older, it has that tried again, and Changed follows.
func (e *Engine) CheckProviders(going []run.Run, since time.Time) error {
	var providers []*throttle.Throttle
	waits := func(r run.Run) bool {
		provider := e.refusing(r)
		if provider != nil && !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
		return provider != nil
	}
	waitsUpstream := e.newGraph(going).anyUpstream(waits)
	for _, r := range going {
		stuck := waits(r) || r.State == run.Interrupted
		if r.Phase == run.PhaseBlocked {
			stuck = waitsUpstream(r.After)
		}
		if !stuck {
			return nil
		}
	}
	cause, fresh := "", true
	for _, provider := range providers {
		refusal, refused := provider.Refusal()
		if cause = refusal.Cause; !refused || refusal.Pinged.Before(since) {
			fresh = false
			provider.HurryPing()
		}
	}
	if cause == "" || !fresh {
		return nil
	}
	who := going[0].Name() + " waits"
	if len(going) > 1 {
		who = fmt.Sprintf("%d runs wait", len(going))
	}
	return run.Errorf(run.ModelError, "%s in the queue, since %s; the queue goes on after a top-up, at the latest when you wait again, "+
		"or once a run that is spawned or retried with a working key is served; until then there is nothing to wait for", who, cause)
}
