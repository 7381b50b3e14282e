package engine

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"troupe/internal/api"
	"troupe/internal/node"
	"troupe/internal/run"
)

// keyedEnvironment is a run's environment, whose provider keys can be replaced while other goroutines use it.
type keyedEnvironment struct {
	Environment
	// current is nil until they are.
	current atomic.Pointer[newKeys]
	offers  chan api.Caller
}

type newKeys struct {
	env         Environment
	fingerprint string
	caller      api.Caller
}

func newKeyedEnvironment(env Environment) *keyedEnvironment {
	return &keyedEnvironment{Environment: env, offers: make(chan api.Caller, 1)}
}

// offer keeps a caller whose keys work for when the run needs them, in place of an earlier one.
func (k *keyedEnvironment) offer(from api.Caller) {
	for {
		select {
		case k.offers <- from:
			return
		case <-k.offers:
		}
	}
}

func (k *keyedEnvironment) newest() Environment {
	if keys := k.current.Load(); keys != nil {
		return keys.env
	}
	return k.Environment
}

func (k *keyedEnvironment) Fingerprint() string      { return k.newest().Fingerprint() }
func (k *keyedEnvironment) Node(r run.Run) node.Node { return k.newest().Node(r) }

func (k *keyedEnvironment) Redact(text string) string {
	if keys := k.current.Load(); keys != nil {
		text = keys.env.Redact(text)
	}
	return k.Environment.Redact(text)
}

func (k *keyedEnvironment) MaskKeys(text string) string {
	if keys := k.current.Load(); keys != nil {
		text = keys.env.MaskKeys(text)
	}
	return k.Environment.MaskKeys(text)
}

// withKeysOf is caller with the provider keys of from.
func withKeysOf(from, caller api.Caller) api.Caller {
	env := map[string]string{}
	maps.Copy(env, caller.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasSuffix(name, "_API_KEY") })
	for name, value := range from.Env {
		if strings.HasSuffix(name, "_API_KEY") {
			env[name] = value
		}
	}
	caller.Env = env
	return caller
}

// offerKeys follows a run's first success with a provider. If that was refusing the same director's
// earlier runs when this one was spawned, this one's keys are the director's answer.
func (e *Engine) offerKeys(from *driver, model run.Model) {
	e.mu.Lock()
	drivers := slices.Collect(maps.Values(e.drivers))
	e.mu.Unlock()
	for _, d := range drivers {
		if d.model().Provider != model.Provider {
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
