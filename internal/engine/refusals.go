package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/throttle"
)

// While a provider refuses an account, that account's queued runs get no slot. They go on when a request is served, which
// they test with pings, or when their director shows a key that works.

// throttle is that of the account which the run now uses. Any goroutine may ask.
func (d *driver) throttle() *throttle.Throttle {
	fingerprint := d.admitted.Fingerprint
	if keys := d.keys.current.Load(); keys != nil {
		fingerprint = keys.fingerprint
	}
	return d.engine.providers.Of(fingerprint + d.admitted.Model.Provider)
}

// awaitSlot is PhaseQueued and PhaseRequeued.
func (d *driver) awaitSlot() error {
	if d.ctx.Err() != nil {
		return context.Cause(d.ctx)
	}
	provider, granted, held := d.throttle(), d.requestSlot(), false
	for {
		changed := provider.RefusalChanged()
		select {
		case <-granted:
			return context.Cause(d.ctx)
		default:
		}
		var offers <-chan api.Caller
		refusal, refused := provider.Refusal()
		if refused {
			offers = d.keys.offers
		} else {
			d.engine.slots.regrant() // a refusal may have come and gone unseen
		}
		if refused != held {
			if held = refused; held {
				d.transcript.Note("held in the queue: " + refusal.Cause)
			}
			d.engine.Changed.Fire()
		}
		select {
		case <-granted:
		case <-changed:
		case <-provider.PingDue():
			if provider.PingAccount(d.ctx, d.account(d.Worker, d.spender()).Pinger(d.Model)) {
				d.engine.Changed.Fire()
			}
		case from := <-offers:
			if err := d.takeKeys(from); err != nil {
				return err
			}
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		}
	}
}

// offerKeys follows a run's first success with a provider. If that was refusing the same director's
// earlier runs when this one was spawned, this one's keys are the director's answer.
func (e *Engine) offerKeys(from *driver, model run.Model) {
	e.mu.Lock()
	drivers := slices.Collect(maps.Values(e.drivers))
	e.mu.Unlock()
	for _, d := range drivers {
		if d.admitted.Model.Provider != model.Provider {
			continue
		}
		if refusal, refused := d.throttle().Refusal(); !refused || from.admitted.Created.Before(refusal.Since.Truncate(time.Millisecond)) {
			continue
		}
		if r, err := e.Store.Run(d.admitted.ID); err == nil && r.Director == from.admitted.Director { // it may have been adopted
			d.keys.offer(from.caller)
		}
	}
}

// errNewKeys ends an attempt, so that the next has a node with the new keys.
var errNewKeys = errors.New("its director has shown a key that works")

// takeKeys returns errNewKeys if it has taken a caller's. It does so only if they are all that sets the two accounts apart,
// or the run's code would go to a provider that nobody chose for it.
func (d *driver) takeKeys(from api.Caller) error {
	theirs, theirErr := d.engine.Environment(from, d.Project)
	env, err := d.engine.Environment(withKeysOf(from, d.caller), d.Project)
	if usable := theirErr == nil && err == nil && env.Fingerprint() == theirs.Fingerprint(); !usable {
		return nil
	}
	if err := d.engine.Store.SetFingerprint(d.Current(), env.Fingerprint()); err != nil {
		return run.AsError(err, run.Internal)
	}
	d.keys.current.Store(&newKeys{env, env.Fingerprint(), withKeysOf(from, d.caller)})
	d.engine.slots.reassign(d.ticket, d.throttle())
	d.engine.Changed.Fire()
	return errNewKeys
}

// refusing is the throttle whose refusal keeps a run in the queue, or nil.
func (e *Engine) refusing(r run.Run) *throttle.Throttle {
	if d := e.driver(r.ID); d != nil && (r.Phase == run.PhaseQueued || r.Phase == run.PhaseRequeued) {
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
	if refusal, refused := d.throttle().Refusal(); refused {
		item.Activity, item.NeedsDirector = "held: "+refusal.Cause, true
	} else if d.throttle().Outage() != "" {
		item.Activity = "waits for a free slot, while " + item.Model.Provider + " is failing"
	}
}

// CheckProviders fails if none of the runs can get on, because a provider has refused their account after since.
// If its last refusal is older, it has that tried again, and Changed follows.
func (e *Engine) CheckProviders(going []run.Run, since time.Time) error {
	var providers []*throttle.Throttle
	held := func(r run.Run) bool {
		provider := e.refusing(r)
		if provider != nil && !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
		return provider != nil
	}
	for _, r := range going {
		stuck := held(r) || r.State == run.Interrupted
		if r.Phase == run.PhaseBlocked {
			stuck, _ = e.Upstream(r.After, held) // a store that cannot say fails the run itself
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
	who := going[0].Name() + " is"
	if len(going) > 1 {
		who = fmt.Sprintf("%d runs are", len(going))
	}
	return run.Errorf(run.ModelError, "%s held in the queue, since %s; the queue goes on by itself after a top-up, "+
		"or once a run that is spawned or retried with a working key is served; until then there is nothing to wait for", who, cause)
}
